package securitygroup

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestSecurityGroup(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "securitygroup")
}
