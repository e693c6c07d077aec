package sts_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestSTS(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "fakes/sts")
}
