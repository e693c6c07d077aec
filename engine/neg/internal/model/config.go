// Package model has the values that the parts of the NEG controller exchange, and the rules about them:
// what a Service asks for, what is known of a zonal NEG, and which Service owns that NEG. It does no I/O.
package model

import (
	"crypto/md5"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/internal/registration"
)

// Config has the settings that several parts of the controller read, with their defaults filled in.
// The fields are described in neg.Settings.
type Config struct {
	registration.Common
	ClusterID string
	// Zones is sorted.
	Zones       []string
	ZoneMapping map[string]string
	DefaultZone string

	ExcludeSystem, WatchPods, DegradedMode bool
}

// ZoneOf returns the NEG zone for an endpoint's zone.
func (c *Config) ZoneOf(nodeZone string) string {
	zone := nodeZone
	if len(c.ZoneMapping) > 0 {
		zone = c.ZoneMapping[nodeZone]
	}
	if !slices.Contains(c.Zones, zone) {
		return c.DefaultZone
	}
	return zone
}

// Serves reports whether the controller manages the Services of a namespace.
func (c *Config) Serves(namespace string) bool {
	excluded := c.ExcludeSystem && strings.HasSuffix(namespace, "-system")
	return !excluded && (c.Namespace == "" || c.Namespace == namespace)
}

// nameSyntax is Compute's rule for the names of NEGs and zones.
var nameSyntax = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

// A generated name holds idLength characters of the cluster's id, and at most prefixLength before its hash.
const (
	idLength     = 8
	prefixLength = 54
)

func truncate(text string, length int) string { return text[:min(len(text), length)] }

func namePrefix(clusterID string, service types.NamespacedName, port string) string {
	return truncate("k8s1-"+truncate(clusterID, idLength)+"-"+service.Namespace+"-"+service.Name+"-"+port, prefixLength)
}

// generateName returns the name of a port's NEGs, for when the annotation gives none.
func generateName(clusterID string, service types.NamespacedName, port int32) string {
	number := FormatPort(port)
	hash := md5.Sum([]byte(truncate(clusterID, idLength) + service.Namespace + service.Name + number))
	return fmt.Sprintf("%s-%x", namePrefix(clusterID, service, number), hash[:4])
}

// isGenerated reports whether a name is the name generated for any port of a Service.
// The port may have been truncated away, so it tries them all.
func isGenerated(name, clusterID string, service types.NamespacedName) bool {
	if !strings.HasPrefix(name, namePrefix(clusterID, service, "")) {
		return false
	}
	for port := range int32(math.MaxUint16 + 1) {
		if generateName(clusterID, service, port) == name {
			return true
		}
	}
	return false
}

// generatedElsewhere returns the id of another cluster that would generate the name for a Service, or "".
func (c *Config) generatedElsewhere(name string, service types.NamespacedName) string {
	rest, generated := strings.CutPrefix(name, "k8s1-")
	for length := 1; generated && length <= idLength; length++ {
		id := truncate(rest, length)
		if id != truncate(c.ClusterID, idLength) && isGenerated(name, id, service) {
			return id
		}
	}
	return ""
}
