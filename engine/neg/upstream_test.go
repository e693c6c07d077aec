package neg_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

var _ = It("upstream's example works unchanged", func() {
	const example = "../../../shared/upstream/examples/neg/nginx-service.yaml"
	if _, err := os.Stat(example); os.IsNotExist(err) {
		Skip("there is no " + example)
	}
	const labels = "{app.kubernetes.io/name: nginx}"
	story.Holds(begin.Then("apply: ../"+example,
		"apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: nginx}, spec: {replicas: 2, selector: {matchLabels: "+labels+"}, "+
			"template: {metadata: {labels: "+labels+"}, spec: {containers: [{name: nginx, image: nginx, ports: [{name: app, containerPort: 80}]}]}}}}",
		"settle", noWarnings, negs("nginx-80", 3), endpoints("neg: nginx-80, port: 80", 2),
		"expect: {kind: Service, name: nginx, where: {metadata: {annotations: {"+statusOf(`"80":"nginx-80"`, "abc")+"}}}}",
		"delete: {kind: Service, name: nginx}", "settle", noNEGs))
})
