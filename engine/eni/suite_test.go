package eni_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestENI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/eni")
}
