// Package live runs the programs of a live run, which plays a scenario against real processes: an API server and a
// controller. They listen and connect on loopback only, and keep their
// files in one folder.
package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/towtank/towtank/fakes/kube"
)

const (
	assetsVariable = "KUBEBUILDER_ASSETS"
	startTries     = 3
)

// CheckAssets says what to do if there is no API server to run.
func CheckAssets() error {
	const remedy = "in a clone of towtank, run: export " + assetsVariable + "=$(.ci/tool envtest)"
	folder := os.Getenv(assetsVariable)
	if folder == "" {
		return fmt.Errorf("a live run needs kube-apiserver and etcd, and %s names no folder that has them; %s", assetsVariable, remedy)
	}
	for _, program := range []string{"kube-apiserver", "etcd"} {
		if _, err := exec.LookPath(folder + string(filepath.Separator) + program); err != nil {
			return fmt.Errorf("%s is %s, which has no %s to run; %s", assetsVariable, folder, program, remedy)
		}
	}
	return nil
}

// A Cluster is a real API server in which nothing else runs.
//
// It does not use controller-runtime's envtest: a program that links that package
// panics at its start unless it can write a cache folder, and towtank's container image has none.
type Cluster struct {
	// Admin and Controller are the scenario's user and the controller's, named as in a simulation. Both are in system:masters.
	Admin, Controller *rest.Config

	folder       string
	ports        portReservations
	etcd, server *program // Nil until they run.
}

// StartCluster returns once the server has the CRDs. Close it when done.
func StartCluster(ctx context.Context, crds CRDs) (*Cluster, error) {
	folder, err := os.MkdirTemp("", "towtank-live-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{folder: folder}
	// Another process can take a port before our program listens on it.
	for range startTries {
		c.stop()
		err = c.start(ctx)
		if !errors.Is(err, ErrEnded) {
			break
		}
	}
	if err == nil {
		err = c.install(ctx, crds)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the API server: %w", err), c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	var clients, peers, port int
	folder, err := os.MkdirTemp(c.folder, "server-")
	if err := cmp.Or(err, c.ports.choose(&clients, &peers, &port)); err != nil {
		return err
	}
	etcd := "http://" + onLoopback(clients)
	self := "http://" + onLoopback(peers)
	c.etcd, err = startAsset(ctx, folder, func() error { return probeHealth(etcd+"/health", nil) }, "etcd",
		"--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+self, "--initial-advertise-peer-urls="+self, "--initial-cluster=default="+self)
	if err := cmp.Or(err, c.addUsers(folder, port)); err != nil {
		return err
	}
	admin, err := rest.TransportFor(c.Admin)
	if err != nil {
		return err
	}
	c.server, err = startAsset(ctx, folder, func() error { return probeHealth(c.Admin.Host+"/readyz", admin) }, "kube-apiserver",
		"--etcd-servers="+etcd, "--bind-address="+loopback, "--advertise-address="+loopback, "--secure-port="+strconv.Itoa(port),
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=users.csv", "--authorization-mode=RBAC",
		"--service-account-issuer="+c.Admin.Host, "--service-account-key-file=tls.key", "--service-account-signing-key-file=tls.key",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=172.20.0.0/16,fd00::/112", "--allow-privileged",
		// These two wait for controllers that do not run here.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	return err
}

// startAsset runs a program from $KUBEBUILDER_ASSETS, with folder as its working directory, and returns once it is ready. It leaves nothing running if it fails.
func startAsset(ctx context.Context, folder string, ready func() error, name string, args ...string) (*program, error) {
	path, err := filepath.Abs(filepath.Join(os.Getenv(assetsVariable), name))
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...)
	cmd.Dir = folder
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	p, err := launch(cmd, nil)
	if err != nil {
		return nil, fmt.Errorf("%w; check %s", err, assetsVariable)
	}
	if err := p.await(ctx, ready); err != nil {
		p.stop()
		return nil, fmt.Errorf("%s is not ready: %w\n%s", name, err, strings.Join(p.Log.End(), "\n"))
	}
	return p, nil
}

// addUsers writes the files by which the server and its users know each other.
func (c *Cluster) addUsers(folder string, port int) error {
	certificate, err := writeCertificate(folder)
	if err != nil {
		return err
	}
	var table []byte
	add := func(name string) *rest.Config {
		token := rand.Text()
		table = fmt.Appendf(table, "%s,%s,%[2]s,system:masters\n", token, name)
		return &rest.Config{Host: "https://" + onLoopback(port), BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}, QPS: -1}
	}
	c.Admin = add(kube.AdminUser)
	c.Controller = add(kube.ControllerUser)
	return os.WriteFile(filepath.Join(folder, "users.csv"), table, 0o600)
}

// AwaitEnd returns once the server or its store has ended, with the end of its log.
func (c *Cluster) AwaitEnd() []string {
	select {
	case <-c.server.ended:
		return c.server.Log.End()
	case <-c.etcd.ended:
		return c.etcd.Log.End()
	}
}

func (c *Cluster) stop() {
	for _, p := range []*program{c.server, c.etcd} {
		if p != nil {
			p.stop()
		}
	}
}

// Close ends the server, and removes its files and the controller's.
func (c *Cluster) Close() error {
	c.stop()
	c.ports.release()
	return os.RemoveAll(c.folder)
}
