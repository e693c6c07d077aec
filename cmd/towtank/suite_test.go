package main

import (
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

func TestCommand(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "cmd/towtank")
}

var _ = AfterSuite(gexec.CleanupBuildArtifacts)

// A build is the binary, made once when first needed.
type build func() (string, error)

func newBuild(flags ...string) build {
	return sync.OnceValues(func() (string, error) { return gexec.Build("github.com/towtank/towtank/cmd/towtank", flags...) })
}

var plainBuild = newBuild()

// must unwraps a result.
func must[T any](result T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return result
}
