package domains_test

import (
	"reflect"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/domains/domain"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

func TestDomains(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenarios/internal/domains")
}

var _ = It("has a domain for each controller, in the same order", func() {
	Expect(world.Map(domains.All(), func(d domain.Domain) string { return d.Name })).To(Equal(setup.Names()))
})

var _ = It("gives each domain the invariants of its own controller", func() {
	w := world.New(world.Options{Controllers: func(*world.World) engine.Factory { return nil }})
	DeferCleanup(w.Kernel.Close)
	checker := check.New(w, nil)
	for _, d := range domains.All() {
		Expect(d.Invariants).NotTo(BeNil(), d.Name)
		Expect(d.Invariants(checker).Controller()).To(Equal(d.Name))
	}
})

var _ = Describe("the kind of record", func() {
	for _, kind := range domains.Kinds() {
		has := func(names ...string) bool {
			return slices.ContainsFunc(document.Fields(kind.Type()), func(f document.Field) bool { return slices.Contains(names, f.Name) })
		}

		It(kind.Name()+" is the only one of its name", func() {
			Expect(domains.KindNamed(kind.Name())).To(BeIdenticalTo(kind))
		})

		It(kind.Name()+" can be found by whatever the loader lets a selector give", func() {
			_, hasName := kind.Type().FieldByName("Name")
			Expect(hasName).To(Equal(has("name")), "the field that scenarios spell name must be called Name")
			if has("pod", "labels", "object", "resource") {
				Expect(reflect.PointerTo(kind.Type()).Implements(reflect.TypeFor[record.About]())).To(BeTrue(), "it must implement record.About")
			}
		})

		It(kind.Name()+" can be listed in a new world", func() {
			w := world.New(world.Options{})
			DeferCleanup(w.Kernel.Close)
			for _, r := range kind.List(w, 0) {
				Expect(record.Describe(r)).To(HavePrefix(kind.Name()))
			}
		})
	}
})
