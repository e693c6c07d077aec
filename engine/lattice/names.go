package lattice

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// cut shortens a name as upstream does. Upstream keeps dots and double hyphens,
// which Lattice refuses, so no resource of its own has them.
func cut(name string, length int) string {
	words := strings.FieldsFunc(name[:min(len(name), length)], func(r rune) bool { return r == '-' || r == '.' })
	return strings.Join(words, "-")
}

// unlike keeps a name from beginning like an id, which Lattice refuses.
func unlike(idPrefix, name string) string {
	if rest, like := strings.CutPrefix(name, idPrefix+"-"); like {
		return idPrefix + rest
	}
	return name
}

func serviceName(route key) string {
	return unlike("svc", cut(route.Name, 20)+"-"+cut(route.Namespace, 18))
}

func validServiceName(name string) bool {
	return len(name) >= 3 && len(validation.IsDNS1123Label(name)) == 0 && unlike("svc", cut(name, 40)) == name
}

// ValidNetwork reports whether a service network can have that name or id.
func ValidNetwork(name string) bool {
	return len(name) >= 3 && len(validation.IsDNS1123Label(name)) == 0 && !strings.Contains(name, "--")
}

func listenerName(route key, l listenerModel) string {
	protocol, _, _ := strings.Cut(strings.ToLower(string(l.protocol)), "_")
	return unlike("listener", fmt.Sprintf("%s-%s-%d-%s", cut(route.Name, 20), cut(route.Namespace, 18), l.port, protocol))
}

// groupName ends in ten letters, as upstream's does. They are a hash rather than
// random, and names are unique, so however a creation is repeated there is one group.
func groupName(owner string, s sourceKey, g groupKey) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %d %d %s %s %s", owner, s, g.service, g.servicePort, g.port, g.protocol, g.version, g.family))
	letters := hash[:10]
	for i := range letters {
		letters[i] = 'a' + letters[i]%26
	}
	return fmt.Sprintf("k8s-%s-%s-%s", cut(g.service.Namespace, 55), cut(g.service.Name, 55), letters)
}
