// Package live runs the programs of a live run: a real API server, and a
// controller's process. They listen and connect on loopback only, and keep their
// files in one folder.
package live

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/towtank/towtank/fakes/kube"
)

const (
	assetsVariable = "KUBEBUILDER_ASSETS"
	loopback       = "127.0.0.1"
	// Patience is how long a program may take to start.
	Patience = 2 * time.Minute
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
type Cluster struct {
	// Admin and Controller are the users that a simulation has, with every right.
	Admin, Controller *rest.Config

	folder string
	env    *envtest.Environment
}

// StartCluster returns once the server has the CRDs. Close it when done.
func StartCluster(crds CRDs) (*Cluster, error) {
	folder, err := os.MkdirTemp("", "towtank-live-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{folder: folder}
	if err := c.start(crds); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the API server: %w", err), c.Close())
	}
	return c, nil
}

func (c *Cluster) start(crds CRDs) (err error) {
	c.env = &envtest.Environment{
		UseExistingCluster: new(false), ControlPlaneStartTimeout: Patience, ControlPlaneStopTimeout: Patience,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: Patience},
	}
	for _, crd := range crds {
		c.env.CRDs = append(c.env.CRDs, crd.DeepCopy())
	}
	c.env.ControlPlane.Etcd = &envtest.Etcd{DataDir: filepath.Join(c.folder, "etcd")}
	server := c.env.ControlPlane.GetAPIServer()
	server.CertDir = c.folder
	server.Configure().
		Set("bind-address", loopback).Set("advertise-address", loopback).Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "172.20.0.0/16,fd00::/112").
		// These two wait for controllers that do not run here.
		Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition")
	if _, err := c.env.Start(); err != nil {
		return err
	}
	if c.Admin, err = c.addUser(kube.AdminUser); err != nil {
		return err
	}
	c.Controller, err = c.addUser(kube.ControllerUser)
	return err
}

func (c *Cluster) addUser(name string) (*rest.Config, error) {
	user, err := c.env.AddUser(envtest.User{Name: name, Groups: []string{"system:masters"}}, &rest.Config{QPS: -1})
	if err != nil {
		return nil, err
	}
	return user.Config(), nil
}

// Close ends the server, and removes its files and the controller's.
func (c *Cluster) Close() error { return errors.Join(c.env.Stop(), os.RemoveAll(c.folder)) }
