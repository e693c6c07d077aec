package main

import (
	"context"
	"io"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("rehearse writes a kustomization's patch and whole objects apart, and says what to add", func(ctx context.Context) {
	GinkgoT().Chdir(GinkgoT().TempDir())
	Expect(os.WriteFile("shop.yaml", []byte(bareShop), 0o600)).To(Succeed())
	Expect(os.WriteFile("kustomization.yaml", []byte("resources: [shop.yaml]"), 0o600)).To(Succeed())
	const rehearse = "rehearse --seeds 1 --startup 5s --registration 15s -f ."

	var stderr strings.Builder
	Expect(execute(ctx, strings.Fields(rehearse+" --emit-patch fix.yaml"), io.Discard, &stderr)).To(Equal(exitFailed))
	Expect(stderr.String()).To(HaveSuffix("kustomization.yaml:\nresources:\n- fix-resources.yaml\npatches:\n- path: fix.yaml\n"))
	Expect(os.ReadFile("fix-resources.yaml")).To(ContainSubstring("kind: Namespace"))
	Expect(execute(ctx, strings.Fields(rehearse), io.Discard, io.Discard)).To(Equal(exitPassed))
})
