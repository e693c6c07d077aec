package shutdown

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/fakes/workload"
)

const (
	istioProgram          = "Istio's proxy"
	istioProxy            = "istio-proxy"
	istioInject           = "sidecar.istio.io/inject"
	istioNative           = "sidecar.istio.io/nativeSidecar"
	istioConfigAnnotation = "proxy.istio.io/config"
	istioConfigVariable   = "PROXY_CONFIG"
	exitOnZero            = "EXIT_ON_ZERO_ACTIVE_CONNECTIONS"
	minimumDrain          = "MINIMUM_DRAIN_DURATION"

	// istioDrain is the default of both terminationDrainDuration and minimumDrain.
	istioDrain = 5 * time.Second
	// istioListenerDrain is the default of drainDuration, after which Envoy closes its listeners.
	istioListenerDrain = 45 * time.Second
)

// Istio is what the rest of the input says about the Istio mesh.
type Istio struct {
	// InUse says that the input has objects of Istio's kinds.
	InUse bool
	// InjectsByDefault says that pods get the proxy even if their namespace has no label.
	InjectsByDefault bool
	// Defaults are the settings that apply to the pod, the weakest first.
	Defaults []ProxyConfig
}

// A ProxyConfig has the Istio settings that affect shutdown.
type ProxyConfig struct {
	TerminationDrainDuration string            `json:"terminationDrainDuration"`
	DrainDuration            string            `json:"drainDuration"`
	ProxyMetadata            map[string]string `json:"proxyMetadata"`
}

func (c *ProxyConfig) overlay(other ProxyConfig) {
	c.TerminationDrainDuration = cmp.Or(other.TerminationDrainDuration, c.TerminationDrainDuration)
	c.DrainDuration = cmp.Or(other.DrainDuration, c.DrainDuration)
	maps.Copy(c.ProxyMetadata, other.ProxyMetadata)
}

// istioInjection returns whether a pod gets Istio's proxy, by the selectors of Istio's webhook.
func istioInjection(pod Pod) injection {
	label, labelled := pod.Labels[istioInject]
	namespaceLabel, namespaceLabelled := pod.Namespace.Labels["istio-injection"]
	switch {
	case find(pod.Running, istioProxy) != nil:
		return injected
	case pod.Spec.HostNetwork, label == "false", !labelled && pod.Annotations[istioInject] == "false":
		return notInjected
	case namespaceLabelled && namespaceLabel != "enabled", pod.Namespace.Name == "kube-system":
		return notInjected
	case namespaceLabelled, pod.Istio.InjectsByDefault, label == "true", pod.Namespace.Labels["istio.io/rev"] != "", pod.Labels["istio.io/rev"] != "":
		return injected
	case pod.Annotations[istioInject] == "true": // That is enough only where every namespace is injected by default.
		return maybeInjected
	case !pod.Namespace.Known && pod.Running == nil && (pod.Istio.InUse || HasKeyWithPrefix(pod.Annotations, istioConfigAnnotation, "sidecar.istio.io/")):
		return maybeInjected
	default:
		return notInjected
	}
}

// withIstio adds Istio's proxy if that is injected, and works out how long it serves during shutdown.
func withIstio(pod Pod, all []*Container) ([]*Container, error) {
	state := istioInjection(pod)
	i := slices.IndexFunc(all, func(c *Container) bool { return c.Name == istioProxy || strings.Contains(c.Image, "/proxyv2") })
	if i < 0 && state == notInjected {
		return all, nil
	}
	if i < 0 {
		i = len(all)
		all = append(all, injectedProxy(pod, istioProxy))
	}
	c := all[i]
	c.Role = Mesh
	c.Program = istioProgram
	byWebhook := c.Injected || c.Image == "auto"
	if byWebhook && pod.Annotations["sidecar.istio.io/proxyImageType"] == "distroless" {
		asInjected := c.DeepCopy()
		asInjected.Image = "proxyv2:distroless"
		c.BrokenHook = brokenHook(asInjected)
	}
	if c.BrokenHook != "" {
		c.Hook = workload.Hook{}
	}
	isGateway := len(all) == 1 || strings.Contains(pod.Annotations["inject.istio.io/templates"], "gateway")
	native, stated := pod.Annotations[istioNative]
	switch {
	case !byWebhook || isGateway:
	case stated:
		c.Native = native != "false"
	default:
		mesh{name: "Istio", nativeSince: "1.27", nativeAnnotation: istioNative}.inferNative(pod, c, istioProxy, state)
	}
	if c.Native {
		c.Hook = workload.Hook{} // The proxy's own hook only asks clients to close their connections.
		return all, nil
	}
	return all, readIstioDrain(pod, c, byWebhook)
}

func readIstioDrain(pod Pod, c *Container, byWebhook bool) error {
	config, err := proxyConfigOf(pod, c)
	if err != nil {
		return err
	}
	given := func(text string) setting { return setting{text: text, set: text != ""} }
	variable := func(name string) setting {
		return variableOf(c.Container, name).or(given(config.ProxyMetadata[name]))
	}
	untilIdle, _ := strconv.ParseBool(variable(exitOnZero).text) // Istio takes any other text for false.
	if untilIdle {
		c.delayBy(minimumDrain, variable(minimumDrain), istioDrain)
	} else {
		c.delayBy("terminationDrainDuration", given(config.TerminationDrainDuration), istioDrain)
	}
	c.FailsProbeAfter = new(c.Hook.Sleeps)
	listens := c.timeOf("drainDuration", given(config.DrainDuration), istioListenerDrain)
	c.Abrupt = !untilIdle && c.Delay <= listens
	if c.Delay > listens {
		c.Delay = listens
		c.Setting = "drainDuration"
	}
	if untilIdle {
		c.WhileBusy = listens - c.Delay
	}
	if untilIdle && variableOf(c.Container, minimumDrain).set && !c.Injected {
		return nil // The variable would win over the annotation, so only a preStop hook can extend the time.
	}
	c.Extend = func(d time.Duration) Change {
		wanted := fmt.Sprintf("%.0fs", (d - c.Hook.Sleeps).Seconds())
		fields := map[string]string{}
		metadata := map[string]string{}
		if untilIdle {
			metadata[minimumDrain] = wanted
		} else {
			fields["terminationDrainDuration"] = wanted
		}
		if d-c.Hook.Sleeps > listens {
			fields["drainDuration"] = wanted
		}
		if _, annotated := pod.Annotations[istioConfigAnnotation]; byWebhook || annotated {
			return Change{Annotations: map[string]string{istioConfigAnnotation: editedConfig(pod.Annotations[istioConfigAnnotation], fields, metadata)}}
		}
		change := Change{Container: c.Container}
		change.Env = []corev1.EnvVar{{Name: istioConfigVariable, Value: editedConfig(variableOf(c.Container, istioConfigVariable).text, fields, nil)}}
		if untilIdle {
			change.Env = append(change.Env, corev1.EnvVar{Name: minimumDrain, Value: wanted})
		}
		return change
	}
	return nil
}

func proxyConfigOf(pod Pod, c *Container) (ProxyConfig, error) {
	config := ProxyConfig{ProxyMetadata: map[string]string{}}
	for _, layer := range pod.Istio.Defaults {
		config.overlay(layer)
	}
	variable := variableOf(c.Container, istioConfigVariable)
	if variable.fromReference {
		c.markUnreadable(istioConfigVariable)
	}
	for _, source := range []struct{ name, text string }{
		{"variable " + istioConfigVariable, variable.text},
		{"annotation " + istioConfigAnnotation, pod.Annotations[istioConfigAnnotation]},
	} {
		var layer ProxyConfig
		if err := yaml.Unmarshal([]byte(source.text), &layer); err != nil {
			return config, fmt.Errorf("%s cannot be read; write YAML such as `terminationDrainDuration: 30s`", source.name)
		}
		config.overlay(layer)
	}
	return config, nil
}

// editedConfig returns a ProxyConfig's text, which has been read before, with some fields and some of its proxyMetadata set.
func editedConfig(text string, fields, metadata map[string]string) string {
	var whole map[string]any
	var known ProxyConfig
	_ = yaml.Unmarshal([]byte(text), &whole)
	_ = yaml.Unmarshal([]byte(text), &known)
	edited := map[string]any{}
	maps.Copy(edited, whole)
	for name, value := range fields {
		edited[name] = value
	}
	if len(metadata) > 0 {
		merged := map[string]string{}
		maps.Copy(merged, known.ProxyMetadata)
		maps.Copy(merged, metadata)
		edited["proxyMetadata"] = merged
	}
	data, _ := yaml.Marshal(edited) // It is plain data.
	return strings.TrimSpace(string(data))
}
