package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	elbsdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

// patience only ends a spec that has hung. No spec measures time.
const patience = 2 * time.Minute

var ctx = context.Background()

func eventually(actual any) AsyncAssertion {
	GinkgoHelper()
	return Eventually(actual).WithTimeout(patience).WithPolling(250 * time.Millisecond)
}

// start runs a program with no variables but these, and a home of its own, so
// that it can find no real cluster or account. Its proxy and its metadata server are
// a closed port, so a request for anything but loopback fails without leaving the machine.
func start(env []string, program string, args ...string) *gexec.Session {
	GinkgoHelper()
	cmd := exec.Command(program, args...)
	closed := loopback(freePort())
	cmd.Env = append([]string{
		"HOME=" + GinkgoT().TempDir(), "AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST=" + closed,
		"HTTP_PROXY=http://" + closed, "HTTPS_PROXY=http://" + closed, "NO_PROXY=127.0.0.1,localhost",
	}, env...)
	session := must(gexec.Start(cmd, GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() {
		session.Kill().Wait(patience)
		Expect(string(session.Err.Contents())).NotTo(ContainSubstring("DATA RACE"))
	})
	return session
}

func tempFile(name string, content []byte) string {
	path := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	return path
}

// The ports of these specs lie below the range from which the kernel serves port 0
// and outgoing connections, so that none is taken before its program listens on it.
const lowestPort, portRange = 10000, 20000

// lastPort starts where another run of the suite on this machine is unlikely to be.
var lastPort = os.Getpid() * 997

// freePort returns a port that is free, and that no other spec was given.
func freePort() int {
	GinkgoHelper()
	var listener net.Listener
	Eventually(func() (err error) {
		lastPort = (lastPort + 1) % portRange
		listener, err = net.Listen("tcp", loopback(lowestPort+lastPort))
		return err
	}).WithTimeout(patience).Should(Succeed())
	Expect(listener.Close()).To(Succeed())
	return lowestPort + lastPort
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// A servedCloud is a running `towtank serve`.
type servedCloud struct {
	*gexec.Session
	env      []string
	endpoint string
	elb      *elbsdk.Client
	ec2      *ec2sdk.Client
	// group is the target group that the methods read.
	group string
}

// quickGroup is the target group web, with the shortest delays that still show.
const quickGroup = "apply: {kind: TargetGroup, name: web, registrationDelay: 1s, deregistrationDelay: 1s, healthCheck: {interval: 5s}}"

func serve(binary build, address string, steps ...string) servedCloud {
	GinkgoHelper()
	scenario := tempFile("cloud.yaml", []byte(header+"- "+strings.Join(steps, "\n- ")))
	c := servedCloud{group: "web", Session: start(nil, must(binary()), "serve", scenario, "--listen", address, "--verbose")}
	eventually(c.Out).Should(gbytes.Say(`AWS_ENDPOINT_URL=\S+\n`))
	c.env = strings.Fields(string(c.Out.Contents()))
	c.endpoint = strings.TrimPrefix(c.env[len(c.env)-1], "AWS_ENDPOINT_URL=")
	config := aws.Config{Region: "us-west-2", BaseEndpoint: &c.endpoint, Credentials: credentials.NewStaticCredentialsProvider("made-up", "made-up", "")}
	c.elb, c.ec2 = elbsdk.NewFromConfig(config), ec2sdk.NewFromConfig(config)
	return c
}

const anyPort = "127.0.0.1:0"

func (c servedCloud) arn() string {
	return *must(c.elb.DescribeTargetGroups(ctx, &elbsdk.DescribeTargetGroupsInput{Names: []string{c.group}})).TargetGroups[0].TargetGroupArn
}

// targets returns a function that lists the addresses in the group that are not draining.
func (c servedCloud) targets() func() []string {
	arn := c.arn()
	return func() (ids []string) {
		for _, d := range must(c.elb.DescribeTargetHealth(ctx, &elbsdk.DescribeTargetHealthInput{TargetGroupArn: &arn})).TargetHealthDescriptions {
			if d.TargetHealth.State != "draining" {
				ids = append(ids, *d.Target.Id)
			}
		}
		return ids
	}
}

// requests counts the served requests of an operation, and those faulted.
func (c servedCloud) requests(operation string) int {
	return strings.Count(string(c.Err.Contents()), ":"+operation+" ")
}

// A replica is a running `towtank controller`.
type replica struct {
	*gexec.Session
	metrics, probes string
	webhookPort     int
}

func startReplica(binary build, env []string, args ...string) *replica {
	GinkgoHelper()
	r := &replica{metrics: loopback(freePort()), probes: loopback(freePort()), webhookPort: freePort()}
	r.Session = start(env, must(binary()), append(args[:len(args):len(args)], "--metrics-bind-addr="+r.metrics, "--health-probe-bind-addr="+r.probes,
		"--webhook-bind-host=127.0.0.1", fmt.Sprint("--webhook-bind-port=", r.webhookPort))...)
	return r
}

func (r *replica) log() string { return string(r.Err.Contents()) }

func (r *replica) ready() *replica {
	GinkgoHelper()
	eventually(func() (string, error) {
		if r.ExitCode() >= 0 {
			return "", StopTrying("the controller has ended")
		}
		return fetch(r.probes + "/readyz")
	}).Should(Equal("ok"))
	return r
}

// metric returns a function that reads one series, or -1 while there is none.
func (r *replica) metric(series string) func() float64 {
	return func() float64 {
		found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(must(fetch(r.metrics + "/metrics")))
		if found == nil {
			return -1
		}
		return must(strconv.ParseFloat(found[1], 64))
	}
}

func fetch(address string) (string, error) {
	response, err := http.Get("http://" + address)
	if err != nil {
		return "", err
	}
	defer func() { Expect(response.Body.Close()).To(Succeed()) }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
