// Package live runs the programs of a live run: a real API server, and a
// controller's process. They listen and connect on loopback only, and keep their
// files in one folder.
package live

import (
	"cmp"
	"context"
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
	startTries     = 3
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
	plane  *envtest.ControlPlane // Nil until it runs.
}

// StartCluster returns once the server has the CRDs. The end of ctx is heeded only once it
// has started or failed to. Close it when done.
func StartCluster(ctx context.Context, crds CRDs) (*Cluster, error) {
	folder, err := os.MkdirTemp("", "towtank-live-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{folder: folder}
	if err := c.start(ctx, crds); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the API server: %w", err), c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, crds CRDs) (err error) {
	// A port that was free can be taken before its program listens on it.
	for range startTries {
		if err = c.startPlane(); err == nil || ctx.Err() != nil {
			break
		}
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if c.Admin, err = c.addUser(kube.AdminUser); err != nil {
		return err
	}
	if c.Controller, err = c.addUser(kube.ControllerUser); err != nil {
		return err
	}
	install := envtest.CRDInstallOptions{MaxTime: Patience}
	for _, crd := range crds {
		install.CRDs = append(install.CRDs, crd.DeepCopy())
	}
	_, err = envtest.InstallCRDs(c.Admin, install)
	return err
}

// startPlane leaves nothing running if it fails.
func (c *Cluster) startPlane() error {
	folder, err := os.MkdirTemp(c.folder, "server-")
	if err != nil {
		return err
	}
	plane := &envtest.ControlPlane{Etcd: &envtest.Etcd{DataDir: filepath.Join(folder, "etcd"), StartTimeout: Patience, StopTimeout: Patience}}
	server := plane.GetAPIServer()
	server.CertDir, server.StartTimeout, server.StopTimeout = folder, Patience, Patience
	server.Configure().
		Set("bind-address", loopback).Set("advertise-address", loopback).Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "172.20.0.0/16,fd00::/112").
		// These two wait for controllers that do not run here.
		Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition")
	if err := plane.Start(); err != nil {
		return err
	}
	c.plane = plane
	return nil
}

func (c *Cluster) addUser(name string) (*rest.Config, error) {
	user, err := c.plane.AddUser(envtest.User{Name: name, Groups: []string{"system:masters"}}, &rest.Config{QPS: -1})
	if err != nil {
		return nil, err
	}
	return user.Config(), nil
}

// Close ends the server, and removes its files and the controller's.
func (c *Cluster) Close() (err error) {
	if c.plane != nil {
		err = c.plane.Stop()
	}
	return errors.Join(err, os.RemoveAll(c.folder))
}
