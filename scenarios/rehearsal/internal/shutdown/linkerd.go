package shutdown

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
)

const (
	linkerdProxy = "linkerd-proxy"
	linkerdWait  = "config.alpha.linkerd.io/proxy-wait-before-exit-seconds"
	// linkerdNative follows "config.", "config.beta." or "config.alpha." in the annotation's key.
	linkerdNative = "linkerd.io/proxy-enable-native-sidecar"
)

// annotation returns an annotation of the pod, or else of its namespace.
func (p Pod) annotation(key string) string {
	return cmp.Or(p.Annotations[key], p.Namespace.Annotations[key])
}

// linkerdInjection goes by pod.Running, the containers of an exported pod, if the user's manifests have one.
// Otherwise it goes by the annotations. Namespace.Known says that the manifests have the Namespace.
func linkerdInjection(pod Pod) injection {
	switch mode := pod.annotation("linkerd.io/inject"); {
	case find(pod.Running, linkerdProxy) != nil:
		return injected
	case pod.Spec.HostNetwork, mode == "disabled":
		return notInjected
	case mode == "enabled", mode == "ingress":
		return injected
	case !pod.Namespace.Known && pod.Running == nil && HasKeyWithPrefix(pod.Annotations, "config.linkerd.io/", linkerdWait):
		return maybeInjected
	default:
		return notInjected
	}
}

// withLinkerd adds Linkerd's proxy if that is injected. At SIGTERM it refuses new requests, so only its preStop hook keeps it serving.
func withLinkerd(pod Pod, all []*Container) []*Container {
	const program = "Linkerd's proxy"
	if i := slices.IndexFunc(all, func(c *Container) bool { return c.Name == linkerdProxy }); i >= 0 {
		all[i].Role = Mesh
		all[i].Program = program
		return all
	}
	state := linkerdInjection(pod)
	if state == notInjected {
		return all
	}
	c := injectedProxy(pod, linkerdProxy)
	c.Role = Mesh
	c.Program = program
	// Setting names, for the user, what controls the wait. Extend returns the edit that sets the wait to d.
	c.Setting = "the annotation " + linkerdWait
	c.Extend = func(d time.Duration) Change {
		return Change{Annotations: map[string]string{linkerdWait: fmt.Sprintf("%.0f", d.Seconds())}}
	}
	// Linkerd ignores any value that is not a whole number.
	if wait, err := strconv.ParseUint(pod.annotation(linkerdWait), 10, 16); err == nil {
		c.Hook.Sleeps = time.Duration(wait) * time.Second
	}
	native := cmp.Or(pod.annotation("config."+linkerdNative), pod.annotation("config.beta."+linkerdNative), pod.annotation("config.alpha."+linkerdNative))
	if native != "" {
		c.Native, _ = strconv.ParseBool(native)
	} else {
		mesh{name: "Linkerd", nativeSince: "2.20", nativeAnnotation: "config." + linkerdNative}.inferNative(pod, c, linkerdProxy, state)
	}
	return append(all, c)
}
