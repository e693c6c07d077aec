package model

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/api/hybridneg"
)

func TestModel(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/neg/internal/model")
}

var _ = DescribeTable("a generated name",
	func(id, namespace, name string, port int, want string) {
		service := types.NamespacedName{Namespace: namespace, Name: name}
		Expect(generateName(id, service, int32(port))).To(Equal(want))
		Expect(isGenerated(want, id, service)).To(BeTrue())
		Expect(isGenerated(want, id, types.NamespacedName{Namespace: namespace, Name: name + "-2"})).To(BeFalse())
	},
	Entry("ends in a hash", "1a2b3c4d", "default", "nginx", 80, "k8s1-1a2b3c4d-default-nginx-80-c89795f6"),
	Entry("takes a short id", "prod", "shop", "cart", 50051, "k8s1-prod-shop-cart-50051-4fa1b925"),
	Entry("cuts a long id", "1a2b3c4d-5e6f", "default", "nginx", 80, "k8s1-1a2b3c4d-default-nginx-80-c89795f6"),
	Entry("is cut before the hash", "1a2b3c4d", "payments-production-europe", "checkout-frontend-gateway", 8443,
		"k8s1-1a2b3c4d-payments-production-europe-checkout-fron-2889010c"),
)

var _ = DescribeTable("N9: a config that cannot be read says why",
	func(text, cause string) {
		_, err := parseConfig(map[string]string{hybridneg.ConfigAnnotation: text})
		Expect(err).To(MatchError(And(ContainSubstring(hybridneg.ConfigAnnotation), ContainSubstring(cause), Not(ContainSubstring("struct")))))
	},
	Entry("empty", "", "unexpected end"),
	Entry("in YAML", "exposed_ports: {80: {}}", "at character 1"),
	Entry("with a port's name for a key", `{"exposed_ports":{"http":{}}}`, "number http"),
	Entry("with a list of ports", `{"exposed_ports":[80]}`, "unexpected array"),
	Entry("with a name in place of an entry", `{"exposed_ports":{"80":"web"}}`, "unexpected string"),
)

var _ = DescribeTable("N10: a status cannot be read",
	func(text string) {
		_, err := parseStatus(map[string]string{hybridneg.StatusAnnotation: text})
		Expect(err).To(MatchError(ContainSubstring(hybridneg.StatusAnnotation)))
	},
	Entry("that is cut short", `{"network_endpoint_groups":`),
	Entry("with a path for a name", `{"network_endpoint_groups":{"80":"../web"},"zones":["us-west1-a"]}`),
	Entry("with an empty zone", `{"network_endpoint_groups":{"80":"web"},"zones":[""]}`),
)
