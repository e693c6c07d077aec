package reports_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
)

const releaseFolder = "testdata/release/"

func readRelease(name string) (reports.Report, []byte) {
	GinkgoHelper()
	stored, err := os.ReadFile(releaseFolder + name)
	Expect(err).NotTo(HaveOccurred())
	report, err := reports.Read(bytes.NewReader(stored))
	Expect(err).NotTo(HaveOccurred())
	return report, stored
}

// leaves returns each scalar of a JSON text, by its path.
func leaves(text []byte) map[string]string {
	GinkgoHelper()
	found := map[string]string{}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				visit(path+"."+key, member)
			}
		case []any:
			for i, item := range value {
				visit(fmt.Sprintf("%s[%d]", path, i), item)
			}
		default:
			found[path] = fmt.Sprint(value)
		}
	}
	var root any
	Expect(json.Unmarshal(text, &root)).To(Succeed())
	visit("", root)
	return found
}

var _ = Describe("what the release cec6c12 wrote", func() {
	DescribeTable("is read with every value, and can be shown in every format",
		func(name string) {
			report, stored := readRelease(name)
			var rewritten bytes.Buffer
			Expect(report.Write(&rewritten, reports.JSON)).To(Succeed())
			kept := leaves(rewritten.Bytes())
			for path, value := range leaves(stored) {
				Expect(kept[path]).To(Equal(value), path)
			}
			for _, format := range reports.Formats() {
				Expect(report.Write(io.Discard, format)).To(Succeed())
			}
		},
		Entry(nil, "run.json"),
		Entry(nil, "rehearse.json"),
		Entry(nil, "chaos-shard-0.json"),
		Entry(nil, "chaos-shard-1.json"),
	)

	It("has shards that merge", func() {
		first, _ := readRelease("chaos-shard-0.json")
		second, _ := readRelease("chaos-shard-1.json")
		Expect(reports.Merge([]reports.Report{first, second})).To(HaveField("Runs", HaveLen(len(first.Runs)+len(second.Runs))))
	})

	It("has a scenario that passes", func(ctx context.Context) {
		loaded, err := scenarios.Load(releaseFolder + "draining.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded[0].Run(ctx, scenarios.Options{Seed: loaded[0].Seed}).Err()).To(Succeed())
	})
})
