package neg_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestNEG(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/neg")
}
