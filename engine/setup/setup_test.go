package setup

import (
	"reflect"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"

	"github.com/towtank/towtank/engine/internal/registration"
)

func TestSetup(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/setup")
}

var _ = Describe("the list of controllers", func() {
	It("has every controller whose settings are a field of Settings", func() {
		var s Settings
		var declared []registration.Controller
		for _, field := range reflect.ValueOf(&s).Elem().Fields() {
			if controller, is := reflect.TypeAssert[registration.Controller](field.Addr()); is {
				declared = append(declared, controller)
			}
		}
		Expect(s.registered()).To(ConsistOf(declared))
	})

	It("gives each a name of its own, and help", func() {
		seen := map[string]bool{}
		for _, d := range Defaults().Descriptions() {
			Expect(d.Name).To(MatchRegexp(`^[a-z]+$`))
			Expect(seen).NotTo(HaveKey(d.Name))
			Expect(d.Help).NotTo(BeEmpty(), d.Name)
			seen[d.Name] = true
		}
	})

	It("has defaults that are valid, with all controllers running", func() {
		s := Defaults()
		s.Controllers = Names()
		Expect(s.Validate()).To(Succeed())
	})

	It("shares the VPC and the account among the controllers", func() {
		s := Defaults()
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		s.AddFlags(flags)
		Expect(flags.Parse([]string{"--vpc-id=vpc-1", "--aws-account-id=111122223333"})).To(Succeed())
		Expect(s.Common).To(And(HaveField("VPCID", "vpc-1"), HaveField("AccountID", "111122223333")))
	})
})
