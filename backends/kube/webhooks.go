package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/towtank/towtank/engine"
)

func (h *Host) webhookServer() webhook.Server {
	o := h.opts
	return webhook.NewServer(webhook.Options{Host: o.WebhookHost, Port: o.WebhookPort, CertDir: o.CertDir, CertName: o.CertFile, KeyName: o.KeyFile})
}

func (h *Host) addWebhooks(declared []engine.Controller) error {
	var hooks []func() engine.Hook
	for i, c := range declared {
		for j := range c.Hooks {
			hooks = append(hooks, func() engine.Hook { return h.current.Load().controllers[i].Hooks[j] })
		}
	}
	if len(hooks) == 0 || !h.opts.Webhooks {
		return nil
	}
	if _, err := tls.LoadX509KeyPair(filepath.Join(h.opts.CertDir, h.opts.CertFile), filepath.Join(h.opts.CertDir, h.opts.KeyFile)); err != nil {
		return fmt.Errorf("cannot load the webhooks' certificate: %w; put one into --webhook-cert-dir, or pass --enable-webhooks=false", err)
	}
	if err := checkPort(net.JoinHostPort(h.opts.WebhookHost, strconv.Itoa(h.opts.WebhookPort)), "webhook-bind-port"); err != nil {
		return err
	}
	server := h.manager.GetWebhookServer()
	for _, hook := range hooks {
		handler := &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
			return admit(ctx, hook(), req)
		})}
		server.Register(hook().Path, handler)
		if alias := hook().Alias; alias != "" && !slices.ContainsFunc(hooks, func(other func() engine.Hook) bool { return other().Path == alias }) {
			server.Register(alias, handler)
		}
	}
	return h.manager.AddReadyzCheck("webhooks", server.StartedChecker())
}

func admit(ctx context.Context, hook engine.Hook, req admission.Request) admission.Response {
	// Give up before the API server does, so that the user learns why.
	ctx, cancel := context.WithTimeout(ctx, engine.HookTimeout-time.Second)
	defer cancel()
	old, err := decode(hook, req.Namespace, req.OldObject.Raw)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	object, err := decode(hook, req.Namespace, req.Object.Raw)
	if object == nil {
		return admission.Errored(http.StatusBadRequest, cmp.Or(err, errors.New("the request holds no object")))
	}
	untouched := object.DeepCopyObject()
	if err := hook.Admit(engine.WithRequester(ctx, req.UserInfo.Username), old, object); err != nil {
		return admission.Denied(err.Error())
	}
	if !hook.Mutates {
		return admission.Allowed("")
	}
	// A patch made against the request's own text would remove the fields that
	// are newer than our types.
	before, err := json.Marshal(untouched)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	after, err := json.Marshal(object)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(before, after)
}

// decode returns nil if raw is empty.
func decode(hook engine.Hook, namespace string, raw []byte) (client.Object, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	object := hook.Object.DeepCopyObject().(client.Object)
	if err := kjson.Unmarshal(raw, object); err != nil {
		return nil, err
	}
	object.SetNamespace(namespace) // A new object need not name its namespace.
	return object, nil
}
