package model

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// shorten cuts a name as upstream (the AWS Gateway API Controller) does. It also replaces dots and double hyphens.
// Upstream keeps those, but Lattice refuses them, so none of upstream's resources has them.
func shorten(name string, length int) string {
	words := strings.FieldsFunc(name[:min(len(name), length)], func(r rune) bool { return r == '-' || r == '.' })
	return strings.Join(words, "-")
}

// avoidIDPrefix keeps a name from beginning like an id, which Lattice refuses.
func avoidIDPrefix(idPrefix, name string) string {
	if rest, found := strings.CutPrefix(name, idPrefix+"-"); found {
		return idPrefix + rest
	}
	return name
}

func serviceName(route Ref) string {
	return avoidIDPrefix("svc", shorten(route.Name, 20)+"-"+shorten(route.Namespace, 18))
}

func validServiceName(name string) bool {
	return len(name) >= 3 && len(validation.IsDNS1123Label(name)) == 0 && avoidIDPrefix("svc", shorten(name, 40)) == name
}

// ValidNetwork reports whether a service network can have that name or id.
func ValidNetwork(name string) bool {
	return len(name) >= 3 && len(validation.IsDNS1123Label(name)) == 0 && !strings.Contains(name, "--")
}

// ListenerName returns the name that upstream gives to a route's listener.
func ListenerName(route Ref, l ListenerSpec) string {
	protocol, _, _ := strings.Cut(strings.ToLower(string(l.Protocol)), "_")
	return avoidIDPrefix("listener", fmt.Sprintf("%s-%s-%d-%s", shorten(route.Name, 20), shorten(route.Namespace, 18), l.Port, protocol))
}

// GroupName returns a target group's name, which ends in ten letters as upstream's does. They are a hash
// rather than random, and Lattice keeps names unique, so a repeated creation cannot make a second group.
func GroupName(salt string, owner Ref, g GroupKey) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %d %d %s %s %s", salt, owner, g.Service, g.ServicePort, g.Port, g.Protocol, g.Version, g.Family))
	letters := hash[:10]
	for i := range letters {
		letters[i] = 'a' + letters[i]%26
	}
	return fmt.Sprintf("k8s-%s-%s-%s", shorten(g.Service.Namespace, 55), shorten(g.Service.Name, 55), letters)
}
