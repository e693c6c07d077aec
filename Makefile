VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS  := -X main.version=$(VERSION)
FUZZTIME ?= 1m
SEEDS    ?= 20000
WRITES   ?= 64
IMAGE    ?= towtank:latest
# A module of its own, which ./... does not reach.
CONFORMANCE    := scenarios/conformance
CONTROLLER_GEN := go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.22.0
WITH_ENVTEST   := assets="$${KUBEBUILDER_ASSETS:-$$(.ci/tool envtest)}" && KUBEBUILDER_ASSETS="$$assets"
WITH_CHROMIUM  := browser="$$(.ci/tool chromium)" && TOWTANK_CHROMIUM="$$browser"
WITH_PROGRAM   := $(WITH_ENVTEST) TOWTANK_PROGRAM='$(CURDIR)/bin/towtank'
# The peer listens on all interfaces, and the conformance suite dials the names that it finds,
# so each gets a network that has only loopback.
WITH_LOOPBACK  := unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' sh
# Cached findings carry the paths of the checkout that made them, which the
# path rules of another checkout do not match.
WITH_LINT_CACHE := GOLANGCI_LINT_CACHE='$(CURDIR)/bin/lint-cache'

.PHONY: build run install test test-all soak image lint bench fidelity conformance fuzz generate picture

build: ## Build bin/towtank
	go build -ldflags '$(LDFLAGS)' -o bin/towtank ./cmd/towtank

run: build ## Replay the built-in scenarios
	bin/towtank run

install: ## Put towtank into GOBIN
	go install -ldflags '$(LDFLAGS)' ./cmd/towtank

test: ## Run the suites that need only Go and a real API server, which it fetches
	$(WITH_ENVTEST) go test -timeout 45m ./...

test-all: test ## Run those, and the ones that need moto, the AWS CLI, Helm, Kustomize, Chromium or the race detector
	peers="$$(.ci/tool peers)" && export PATH="$$peers:$$PATH" && $(WITH_ENVTEST) \
		go test -timeout 30m -tags peers ./cmd/towtank ./fakes/wire ./fakes/workload ./scenarios/rehearsal -ginkgo.focus-file peers_test.go
	$(WITH_CHROMIUM) go test -tags peers ./reports -ginkgo.focus-file peers_test.go

soak: build ## Play SEEDS chaos seeds, and sweep WRITES writes of each built-in scenario
	bin/towtank chaos --seeds $(SEEDS) --sweep --sweep-writes $(WRITES)

image: ## Build the container image, as IMAGE
	docker build --file deploy/Dockerfile --build-arg VERSION=$(VERSION) --tag $(IMAGE) .

lint: ## Run go vet and golangci-lint
	go vet -tags peers ./...
	dir="$$(.ci/tool golangci-lint)" && $(WITH_LINT_CACHE) "$$dir/golangci-lint" run
	go -C $(CONFORMANCE) mod tidy -diff
	go -C $(CONFORMANCE) vet
	dir="$$(.ci/tool golangci-lint)" && cd $(CONFORMANCE) && $(WITH_LINT_CACHE) "$$dir/golangci-lint" run

bench: build ## Measure the store, the scenarios, a live run, the binary on a real API server, and the controller at PEER with the CRDs in PEER_CRDS
	go test -p 1 -run '^$$' -bench . -timeout 30m ./fakes/kube ./scenarios
	$(WITH_PROGRAM) go test -v -run '^$$' -bench BenchmarkLiveAgainstSimulated ./scenarios
	$(WITH_PROGRAM) go test -run '^$$' -bench . -timeout 1h ./cmd/towtank
ifdef PEER
	$(if $(PEER_CRDS),,$(error PEER needs PEER_CRDS, the folder of its CRDs))
	$(WITH_PROGRAM) PEER='$(abspath $(PEER))' PEER_CRDS='$(abspath $(PEER_CRDS))' \
		$(WITH_LOOPBACK) go test -v -run '^$$' -bench BenchmarkPeer -timeout 1h ./scenarios
else
	@echo 'Skipping the comparison with aws-load-balancer-controller: give PEER=program PEER_CRDS=folder'
endif

fidelity: build ## Play five scenarios simulated and live, side by side, and compare them
	$(WITH_PROGRAM) go test -v -count 1 -timeout 1h ./scenarios -ginkgo.v -ginkgo.focus-file fidelity_test.go

conformance: build ## Run Gateway API's conformance suite on the lattice controller; ONLY=expression picks tests
	go -C $(CONFORMANCE) test -c -o '$(CURDIR)/bin/conformance.test'
	$(WITH_ENVTEST) $(WITH_LOOPBACK) bin/conformance.test -test.v -test.timeout 30m -only '$(ONLY)' -towtank '$(CURDIR)/bin/towtank' \
		-gateway-crds "$$(go list -m -f '{{.Dir}}' sigs.k8s.io/gateway-api)/config/crd/standard" >bin/conformance.log \
		|| { echo 'The logs of the suite and the controller are in bin/conformance.log'; exit 1; }

fuzz: ## Fuzz the loader and the HTTP codecs, each for FUZZTIME
	go test -run '^$$' -fuzz FuzzParse -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./scenarios/internal/format
	go test -run '^$$' -fuzz FuzzRequest -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./fakes/wire

generate: ## Regenerate deep copies, and the chart's CRDs
	$(CONTROLLER_GEN) object crd paths=./engine/api/... output:crd:dir=deploy/chart/crds

picture: build ## Make docs/images/report.png again
	bin/towtank run prestop-gap --report html=bin/report.html
	$(WITH_CHROMIUM) go run docs/images/screenshot.go 'bin/report.html#run-1_356.9_404.8' docs/images/report.png
