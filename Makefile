VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS  := -X main.version=$(VERSION)
FUZZTIME ?= 1m
CONTROLLER_GEN := go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.22.0

.PHONY: build run install test lint bench fuzz generate

build: ## Build bin/towtank
	go build -ldflags '$(LDFLAGS)' -o bin/towtank ./cmd/towtank

run: build ## Replay the built-in scenarios
	bin/towtank run

install: ## Put towtank into GOBIN
	go install -ldflags '$(LDFLAGS)' ./cmd/towtank

test: ## Run every suite; fetches a real API server for the contract suite
	assets="$${KUBEBUILDER_ASSETS:-$$(.ci/tool envtest)}" && KUBEBUILDER_ASSETS="$$assets" go test -timeout 30m ./...

lint: ## Run go vet and golangci-lint
	go vet ./...
	dir="$$(.ci/tool golangci-lint)" && "$$dir/golangci-lint" run

bench: ## Measure the store and the scenarios
	go test -p 1 -run '^$$' -bench . ./fakes/kube ./scenarios

fuzz: ## Fuzz the loader for FUZZTIME
	go test -run '^$$' -fuzz FuzzParse -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./scenarios/internal/format

generate: ## Regenerate deep copies, and the CRD that the contract suite installs
	$(CONTROLLER_GEN) object crd:maxDescLen=0 paths=./engine/api/... output:crd:dir=fakes/kube/testdata
