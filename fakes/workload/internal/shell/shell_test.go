package shell

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func TestShell(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "fakes/workload/internal/shell")
}

var container = &corev1.Container{Env: []corev1.EnvVar{
	{Name: "DELAY", Value: "25"},
	{Name: "SAME", Value: "$(DELAY)"},
	{Name: "SECRET", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{Key: "delay"}}},
}}

type timing struct {
	sleeps time.Duration
	opaque bool
}

func exact(seconds int) timing   { return timing{sleeps: time.Duration(seconds) * time.Second} }
func atLeast(seconds int) timing { return timing{time.Duration(seconds) * time.Second, true} }

func timeOf(line string, c *corev1.Container) timing {
	sleeps, opaque := Time([]string{"/bin/sh", "-c", line}, EnvOf(c))
	return timing{sleeps, opaque}
}

var _ = DescribeTable("the time for which a shell line leaves the server running",
	func(line string, want timing) { Expect(timeOf(line, container)).To(Equal(want)) },
	func(line string, _ timing) string { return line },
	Entry(nil, "sleep 5;sleep 7", exact(12)),
	Entry(nil, "touch /tmp/shutdown && sleep 2m; nginx -s quit", exact(120)),
	Entry(nil, "# sleep 9\nset -e\necho \"stopping at $(date)\" > /proc/1/fd/1\nexec sleep 3\nsleep 4", exact(3)),
	Entry(nil, `sleep "$DELAY"; sleep ${SAME:-1}s`, exact(50)),
	Entry(nil, "sleep ${OTHER:-7}", exact(7)),
	Entry(nil, "n=5; sleep $((DELAY + n))", exact(30)),
	Entry(nil, "sleep 30 & wait", exact(30)),
	Entry(nil, "sleep 30 & sleep 10 & wait $!", exact(10)),
	Entry(nil, "(sleep 1; exit 0); { sleep 2; } | cat", exact(3)),
	Entry(nil, "sleep infinity", timing{sleeps: forever}),
	Entry(nil, "set -e; curl localhost/unready || true; sleep 30", atLeast(30)),
	Entry(nil, "curl localhost/unready && sleep 30", atLeast(30)),

	Entry(nil, "sleep $OTHER", atLeast(0)),
	Entry(nil, "sleep ${SECRET:-30}", atLeast(0)),
	Entry(nil, "sleep $((30 - OTHER))", atLeast(0)),
	Entry(nil, "sleep ${DELAY@A$}", atLeast(0)),
	Entry(nil, "sleep $(DELAY)", atLeast(0)),
	Entry(nil, "sleep $(cat /delay); sleep 2", atLeast(2)),
	Entry(nil, "n=5; sh -c 'sleep $n'", atLeast(0)),
	Entry(nil, ". /env; sleep $DELAY", atLeast(0)),
	Entry(nil, "test -f /x && DELAY=1; sleep $DELAY", atLeast(0)),
	Entry(nil, "if [ -f /x ]; then sleep 30; fi; sleep 2", atLeast(2)),
	Entry(nil, "[ -f /x ] && sleep 30", atLeast(0)),
	Entry(nil, "[ -f /x ] || exit 0; sleep 30", atLeast(0)),
	Entry(nil, "set -e; test -f /x; sleep 30", atLeast(0)),
	Entry(nil, "while [ -f /x ]; do sleep 1; done", atLeast(0)),
	Entry(nil, "curl localhost || sleep 30", atLeast(0)),
	Entry(nil, "sleep 30 &>/dev/null", atLeast(0)),
	Entry(nil, "timeout 5 sleep 30", atLeast(0)),
	Entry(nil, "sleep 30; fi", atLeast(0)),
	Entry(nil, "f() { f; f; }; f; sleep 30", atLeast(0)),

	Entry(nil, "sleep 30 &", exact(0)),
	Entry(nil, "exit 0; sleep 30", exact(0)),
	Entry(nil, "false && sleep 30", exact(0)),
	Entry(nil, "set -e; false; sleep 30", exact(0)),
	Entry(nil, `echo "sleep 30"`, exact(0)),
	Entry(nil, "sleep 500ms", exact(0)),
	Entry(nil, "f() { sleep 30; }", exact(0)),

	Entry(nil, "kill -TERM 1; sleep 30", exact(0)),
	Entry(nil, "kill $(pidof app) && sleep 30", exact(0)),
	Entry(nil, "apachectl -k graceful-stop; sleep 30", exact(0)),
	Entry(nil, "sleep 5; /usr/sbin/nginx -s quit; while killall -0 nginx; do sleep 1; done", exact(5)),
	Entry(nil, "(sleep 10; pkill app) & sleep 30", exact(10)),
	Entry(nil, "kill -USR1 1; sleep 30", atLeast(0)),
	Entry(nil, `nginx -s "$SIGNAL"; sleep 30`, atLeast(0)),
	Entry(nil, "if true; then nginx -s stop; fi; sleep 30", atLeast(0)),
	Entry(nil, "sleep 3; curl -XPOST localhost:15000/quitquitquit; sleep 30", atLeast(3)),
	Entry(nil, "echo shutdown | nc localhost 8005; sleep 30", atLeast(0)),
)

var _ = DescribeTable("whether a shell line may stop the server",
	func(line string, want bool) {
		Expect(MayStop([]string{"sh", "-c", line}, EnvOf(container))).To(Equal(want))
	},
	func(line string, _ bool) string { return line },
	Entry(nil, "sleep 30", false),
	Entry(nil, "kill -0 1", false),
	Entry(nil, "nginx -s reload", false),
	Entry(nil, "echo shutdown", false),
	Entry(nil, "exit 0; kill 1", false),
	Entry(nil, "sleep 30; nginx -s quit", true),
	Entry(nil, "[ -f /x ] && kill -s TERM 1", true),
	Entry(nil, "kill -USR1 1", true),
	Entry(nil, "/app/graceful-shutdown", true),
)

var _ = DescribeTable("a variable of the manifest",
	func(value string, want timing) {
		c := container.DeepCopy()
		c.Env = append(c.Env, corev1.EnvVar{Name: "N", Value: value}, corev1.EnvVar{Name: "LATER", Value: "9"})
		Expect(timeOf("sleep $N", c)).To(Equal(want))
	},
	Entry("may name an earlier one", "1$(DELAY)", exact(125)),
	Entry("is unknown if it names a Secret's", "$(SECRET)", atLeast(0)),
	Entry("is unknown if it names a later one", "$(LATER)", atLeast(0)),
	Entry("is not expanded after $$, so that sleep fails", "$$(DELAY)", exact(0)),
)

var _ = It("a script that is too long, or that doubles a variable without end, is opaque", func() {
	Expect(timeOf("sleep 5 #"+strings.Repeat("x", maxText), container)).To(Equal(atLeast(0)))
	Expect(timeOf("n=1;"+strings.Repeat("n=$n$n;", 60)+"sleep $n", container)).To(Equal(atLeast(0)))
})
