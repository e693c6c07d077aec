package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const header = "apiVersion: towtank/v1\nkind: Scenario\nsteps:\n"

type outcome struct {
	Status         int
	Stdout, Stderr string
}

var _ = Describe("the built binary, in a folder of its own", Ordered, ContinueOnFailure, func() {
	var binary, folder string
	BeforeAll(func() { binary = must(plainBuild()) })
	BeforeEach(func() { folder = GinkgoT().TempDir() })

	towtank := func(args ...string) outcome {
		var stdout, stderr strings.Builder
		cmd := exec.Command(binary, args...)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(folder, "none"), "AWS_EC2_METADATA_DISABLED=true")
		cmd.Dir, cmd.Stdout, cmd.Stderr = folder, &stdout, &stderr
		if err := cmd.Run(); err != nil {
			Expect(err).To(BeAssignableToTypeOf(&exec.ExitError{}))
		}
		return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
	save := func(name, content string) {
		path := filepath.Join(folder, name)
		Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
		Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	}
	prints := func(status int, text string) OmegaMatcher {
		return And(HaveField("Status", status), HaveField("Stdout", ContainSubstring(text)))
	}

	It("gives the library a byte-identical trace in every process, on any number of cores", func() {
		first := towtank("run", "--seed", "3", "--trace", "-")
		Expect(first).To(And(prints(exitPassed, "# draining, seed 3\n"), HaveField("Stderr", ContainSubstring(" passed, 0 failed"))))
		for _, cores := range []string{"1", "8"} {
			GinkgoT().Setenv("GOMAXPROCS", cores)
			Expect(towtank("run", "--seed", "3", "--trace", "-").Stdout).To(Equal(first.Stdout), "GOMAXPROCS=%s", cores)
		}
	})

	It("gives the lines of trace that the manual shows", func() {
		_, sample, _ := strings.Cut(string(must(os.ReadFile("../../docs/command-line.md"))), "These lines are from `draining`:\n\n```\n")
		sample, _, _ = strings.Cut(sample, "\n```")
		Expect(sample).NotTo(BeEmpty())
		Expect(strings.Split(towtank("run", "draining", "--trace", "-").Stdout, "\n")).To(ContainElements(strings.Split(sample, "\n")))
	})

	It("takes the manifests of the guide to rollouts from dropping requests to safe", func() {
		_, manifests, _ := strings.Cut(string(must(os.ReadFile("../../docs/guide-rollouts.md"))), "```yaml\n")
		manifests, _, _ = strings.Cut(manifests, "```")
		save("web.yaml", manifests)
		Expect(towtank("rehearse", "-f", "web.yaml", "--emit-patch", "fix.yaml")).To(And(
			prints(exitFailed, "has no preStop sleep"), prints(exitFailed, "does not inject readiness gates")))
		Expect(towtank("rehearse", "-f", "web.yaml", "-f", "fix.yaml")).To(prints(exitPassed, "safe  rollout"))
	})

	It("runs a copy of a built-in scenario, and the scenarios below a folder", func() {
		save("tests/deep/mine.yml", towtank("show", "draining").Stdout)
		save("tests/manifest.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n")
		save("tests/two.json", `{"apiVersion": "towtank/v1", "kind": "Scenario", "seed": 9, "steps": ["settle"]}`)
		Expect(towtank("run", "tests")).To(And(prints(exitPassed, "2 passed, 0 failed"), prints(exitPassed, "two       seed 9")))
	})

	It("fails with the place, and a command that fails in the same way", func() {
		save("a.yaml", header+"- settle\n- expect: {kind: Node, count: 4}\n")
		first := towtank("run", "a.yaml", "--seed", "5")
		Expect(first).To(prints(exitFailed, "a.yaml:5: expected exactly 4 Node, but found 3"))
		_, replay, _ := strings.Cut(first.Stdout, "replay: towtank ")
		replay, _, _ = strings.Cut(replay, "\n")
		Expect(towtank(strings.Fields(replay)...)).To(And(HaveField("Status", exitFailed), HaveField("Stderr", ContainSubstring("seed 5"))))
	})

	It("keeps standard output for a report that asks for it", func() {
		result := towtank("run", "draining", "--report", "json=-", "--report", "junit=out/junit.xml")
		var report map[string]any
		Expect(json.Unmarshal([]byte(result.Stdout), &report)).To(Succeed())
		Expect(report).To(And(HaveKeyWithValue("version", 1.0), HaveKeyWithValue("passed", true), HaveKeyWithValue("runs", ConsistOf(And(
			HaveKeyWithValue("name", "draining"), HaveKeyWithValue("seed", 1.0), HaveKeyWithValue("failures", BeEmpty()),
			HaveKeyWithValue("calls", HaveKeyWithValue("elbv2:DeregisterTargets", 1.0)),
			HaveKey("traceHash"), HaveKey("simulatedSeconds"), HaveKey("wallSeconds"), HaveKey("events"))))))
		Expect(filepath.Join(folder, "out/junit.xml")).To(BeARegularFile())
	})

	It("gives the HTML report a timeline for each of a few runs, and for the failed and the first of many", func() {
		save("fine.yaml", header+"- settle\n")
		save("fails.yaml", header+"- expect: {kind: Node, count: 4}\n")
		timelines := func(args ...string) int {
			return strings.Count(towtank(append([]string{"run", "--report", "html=-"}, args...)...).Stdout, " data-packed=")
		}
		Expect(timelines("fine.yaml", "--seeds", "3")).To(Equal(3))
		Expect(timelines("fine.yaml", "fails.yaml", "--seeds", "51")).To(Equal(52))
	})

	DescribeTable("answers",
		func(command, text string) { Expect(towtank(strings.Fields(command)...)).To(prints(exitPassed, text)) },
		func(command, _ string) string { return command },
		Entry(nil, "list", "initial-targets"),
		Entry(nil, "schema", `"deregistrationDelay"`),
		Entry(nil, "version", "towtank "),
		Entry(nil, "completion bash", "bash completion"),
		Entry(nil, "__complete show dr", "draining"),
	)

	DescribeTable("exits 2, and prints nothing but why",
		func(command, why string) {
			save("typo.yaml", header+"- setle\n")
			save("fine.yaml", header+"- apply: app.yaml\n")
			save("app.yaml", "{kind: App, name: a}")
			Expect(towtank(strings.Fields(command)...)).To(And(
				HaveField("Status", exitBadInput), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(why))))
			Expect(os.ReadFile(filepath.Join(folder, "fine.yaml"))).To(HavePrefix(header))
		},
		func(command, _ string) string { return command },
		Entry(nil, "run draining typo.yaml", `towtank: typo.yaml:4: unknown step "setle"; did you mean "settle"?`),
		Entry(nil, "run drainng", `did you mean "draining"?`),
		Entry(nil, "run --sed 1", "see `towtank run --help`"),
		Entry(nil, "run --seeds 0", "--seeds must be from 1"),
		Entry(nil, "run --report yaml=-", `there is no format "yaml"`),
		Entry(nil, "run --report json", "name a file too"),
		Entry(nil, "run --report json=- --trace -", "two outputs"),
		Entry(nil, "run fine.yaml --trace fine.yaml", "would be overwritten"),
		Entry(nil, "run fine.yaml --report json=fine.yaml/report", "cannot write"),
		Entry(nil, "run fine.yaml --report json=app.yaml", "would be overwritten"),
		Entry(nil, "run --seed -1", "whole number"),
		Entry(nil, "completion tcsh", "takes a shell"),
		Entry(nil, "show", "`towtank list`"),
		Entry(nil, "serve typo.yaml", "typo.yaml:4"),
		Entry(nil, "serve --listen 192.0.2.1:0", "must be a loopback address"),
		Entry(nil, "serve --listen 4566", "must be HOST:PORT"),
		Entry(nil, "controller", "--controllers is required"),
		Entry(nil, "controller --controllers ingress", `--controllers: there is no controller "ingress"`),
		Entry(nil, "controller --controllers targetgroup", "--cluster-name is required"),
		Entry(nil, "controller --controllers targetgroup --ingress-class alb", "unknown flag: --ingress-class"),
		Entry(nil, "controller --controllers targetgroup --dry-run=maybe", "true or false"),
		Entry(nil, "controller --controllers targetgroup --watch-namespace a,b", "one namespace"),
		Entry(nil, "controller --controllers targetgroup --metrics-bind-addr 8080", "HOST:PORT"),
		Entry(nil, "controller --controllers targetgroup --aws-api-endpoints ec2=localhost", "needs a URL"),
		Entry(nil, "controller --controllers lattice --cluster-name a", "--vpc-id is required by the lattice controller"),
		Entry(nil, "controller --controllers neg,targetgroup", "--cluster-name is required"),
		Entry(nil, "controller --controllers neg --compute-endpoint localhost", "--compute-endpoint needs a URL"),
		Entry(nil, "controller --controllers neg --zone-mapping a=b", "--zone-mapping must map to Compute zones"),
		Entry(nil, "controller --controllers neg --network projects/host/global/networks/x", "--network must be the bare name"),
		Entry(nil, "controller --controllers neg --project-id projects/shop", "--project-id must be a project's id"),
		Entry(nil, "controller --controllers lattice --watch-namespace a", "cannot be used with the lattice controller"),
		Entry(nil, "chaos typo.yaml", "typo.yaml:4"),
		Entry(nil, "chaos --seeds 0", "would test nothing"),
		Entry(nil, "chaos --shard 4/4", "they count from 0"),
		Entry(nil, "chaos --shard half", "--shard must be I/N"),
		Entry(nil, "chaos --without rain", `no kind of fault "rain"`),
		Entry(nil, "chaos --out fine.yaml", "--out must name a folder"),
		Entry(nil, "merge", "name the reports"),
		Entry(nil, "merge fine.yaml", "fine.yaml is not a JSON report"),
		Entry(nil, "wait-for-rules --timeout 0s", "--timeout must be positive"),
		Entry(nil, "rnu", "Did you mean"),
	)

	It("exits 2 past the limit of events", func() {
		Expect(towtank("run", "draining", "--max-events", "100")).To(And(HaveField("Status", exitBadInput), HaveField("Stderr", ContainSubstring("raise --max-events"))))
	})
})
