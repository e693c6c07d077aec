package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("a lenient scenario skips a write in the same way, wherever its file is,",
	func(steps string) {
		runFrom := func(folder string) Result {
			loaded, err := Parse(folder+"/s.yaml", []byte("name: s\nlenient: true\n"+header+steps))
			Expect(err).NotTo(HaveOccurred())
			return loaded[0].seeded(1)
		}
		result := runFrom("webhook-tests")
		Expect(result).To(pass())
		Expect(result.TraceHash).To(Equal(runFrom("tests").TraceHash))
	},
	Entry("if it changes an immutable field", `
- apply: {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: 10.96.0.7, ports: [{port: 80}]}}
- apply: {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: 10.96.0.8, ports: [{port: 80}]}}`),
	Entry("if its namespace is terminating", `
- apply: {apiVersion: v1, kind: Namespace, metadata: {name: old, finalizers: [example.com/keep]}}
- delete: {kind: Namespace, name: old}
- apply: {apiVersion: v1, kind: Service, metadata: {name: web, namespace: old}, spec: {ports: [{port: 80}]}}`),
)
