package targetgroup_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/scenariotest"
	"github.com/towtank/towtank/scenarios"
)

var _ = Describe("the scenario", func() {
	scenariotest.Specs("testdata/scenarios/*/*.yaml", scenarios.Load)
})
