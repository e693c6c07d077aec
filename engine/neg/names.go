package neg

import (
	"cmp"
	"crypto/md5"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// nameSyntax is Compute's, for NEGs and zones.
var nameSyntax = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

// A negKey names one zonal NEG.
type negKey struct{ zone, name string }

func keyOf(req reconcile.Request) negKey { return negKey{zone: req.Namespace, name: req.Name} }

func (k negKey) request() reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: k.zone, Name: k.name}}
}

func (k negKey) String() string { return "NEG " + k.name + " in " + k.zone }

func (k negKey) compare(other negKey) int {
	return cmp.Or(cmp.Compare(k.name, other.name), cmp.Compare(k.zone, other.zone))
}

// keysOf returns each name in each zone.
func keysOf(names, zones []string) (keys []negKey) {
	for _, name := range names {
		for _, zone := range zones {
			keys = append(keys, negKey{zone, name})
		}
	}
	return keys
}

// A generated name has this much of the cluster's id, and is this long before its hash.
const idLength, stemLength = 8, 54

func cut(text string, length int) string { return text[:min(len(text), length)] }

// stem returns a Service's generated names up to the port, uncut.
func (o Options) stem(service types.NamespacedName) string {
	return "k8s1-" + cut(o.ClusterID, idLength) + "-" + service.Namespace + "-" + service.Name + "-"
}

// generatedName is the name of a port's NEGs unless its config gives one.
func (o Options) generatedName(service types.NamespacedName, port int32) string {
	number := strconv.Itoa(int(port))
	hash := md5.Sum([]byte(cut(o.ClusterID, idLength) + service.Namespace + service.Name + number))
	return fmt.Sprintf("%s-%x", cut(o.stem(service)+number, stemLength), hash[:4])
}

// otherCluster returns the id under which a name is a Service's generated one, if that is not this cluster's.
func (o Options) otherCluster(service types.NamespacedName, name string) (id string, found bool) {
	rest, generated := strings.CutPrefix(name, "k8s1-")
	for length := 1; generated && length <= idLength; length++ {
		if id = cut(rest, length); id != cut(o.ClusterID, idLength) && (Options{Settings: Settings{ClusterID: id}}).generates(service, name) {
			return id, true
		}
	}
	return "", false
}

// generates reports whether a name is the generated one of any port of a Service.
// The port may have been cut off, so it tries them all.
func (o Options) generates(service types.NamespacedName, name string) bool {
	if !strings.HasPrefix(name, cut(o.stem(service), stemLength)) {
		return false
	}
	for port := range int32(math.MaxUint16 + 1) {
		if o.generatedName(service, port) == name {
			return true
		}
	}
	return false
}
