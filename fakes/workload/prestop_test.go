package workload

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func hooked(handler corev1.LifecycleHandler) *corev1.Container {
	return &corev1.Container{Lifecycle: &corev1.Lifecycle{PreStop: &handler}, Env: []corev1.EnvVar{
		{Name: "DELAY", Value: "25"},
		{Name: "SAME", Value: "$(DELAY)"},
		{Name: "SECRET", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{Key: "delay"}}},
	}}
}

func executing(command ...string) *corev1.Container {
	return hooked(corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: command}})
}

func exact(n float64) Hook   { return Hook{Sleeps: time.Duration(n * float64(time.Second))} }
func atLeast(n float64) Hook { return Hook{Sleeps: exact(n).Sleeps, Opaque: true} }

var _ = DescribeTable("a preStop hook",
	func(c *corev1.Container, want Hook) { Expect(ReadHook(c)).To(Equal(want)) },
	Entry("is absent", &corev1.Container{}, exact(0)),
	Entry("is the sleep action", hooked(corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 9}}), exact(9)),
	Entry("is a request", hooked(corev1.LifecycleHandler{HTTPGet: &corev1.HTTPGetAction{}}), atLeast(0)),
	Entry("fails at once as a socket", hooked(corev1.LifecycleHandler{TCPSocket: &corev1.TCPSocketAction{}}), exact(0)),
	Entry("is sleep", executing("/bin/sleep", "1.5"), exact(1.5)),
	Entry("is sleep with several operands", executing("sleep", "1m", "5s"), exact(65)),
	Entry("is sleep by busybox", executing("/bin/busybox", "sleep", "5"), exact(5)),
	Entry("is a shell by env", executing("/usr/bin/env", "N=4", "bash", "-euo", "pipefail", "-c", "sleep $N"), exact(4)),
	Entry("is a shell with arguments", executing("ash", "-ec", "sleep $1", "hook", "6"), exact(6)),
	Entry("is another program", executing("nosleep", "5"), atLeast(0)),
	Entry("is a script in a file", executing("sh", "/hook.sh"), atLeast(0)),
	Entry("fails at once as one word", executing("sleep 30"), exact(0)),
	Entry("fails at once if the shell gets only sleep", executing("sh", "-c", "sleep", "30"), exact(0)),
	Entry("fails at once as a line with no shell", executing("sleep", "30", "&&", "true"), exact(0)),
	Entry("fails at once with a variable and no shell", executing("sleep", "$DELAY"), exact(0)),
	Entry("fails at once with a reference, which the kubelet leaves as it is", executing("sleep", "$(DELAY)"), exact(0)),
)

var _ = It("a variable's default does not hold if envFrom may set the variable", func() {
	c := executing("sh", "-c", "sleep $DELAY; sleep ${OTHER:-7}")
	c.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{}}}
	Expect(ReadHook(c)).To(Equal(atLeast(25)))
})

func FuzzReadHook(f *testing.F) {
	for _, line := range []string{
		`set -e; n=${X:-5}; export n; sleep $((n + DELAY)) & wait $!`,
		`f() { kill -s TERM "$(pidof a)"; }; [[ -f x ]] || f | cat <<< ${#SAME} ${SAME%5} ${DELAY@Q}`,
		`for i in 1 2; do case $i in 1) env A=1 sh -ec 'sleep $A' ;; esac; done; a=(1 2); echo $((a[0] ** 2)) $'\n' <(date)`,
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		NewWithT(t).Expect(ReadHook(executing("bash", "-c", line)).Sleeps).To(And(BeNumerically(">=", 0), BeNumerically("<=", maxDuration)))
	})
}
