package initialsync

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestInitialSync(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/internal/initialsync")
}
