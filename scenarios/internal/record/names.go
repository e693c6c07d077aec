package record

import (
	"crypto/md5"
	"fmt"
	"strings"
)

// The AWS resources that every simulation starts with.
const (
	ClusterName       = "sim"
	Account           = "111122223333"
	Region            = "us-west-2"
	ClusterVPC        = "vpc-0123456789abcdef0"
	NodeSecurityGroup = "sg-nodes"
)

// The Google Cloud resources that every simulation starts with.
const (
	Project       = "sim"
	ClusterID     = "1a2b3c4d"
	ComputeRegion = "us-west1"
)

// ComputeZones returns the Compute zones to which the nodes' AWS zones are mapped at the start.
func ComputeZones() []string {
	return []string{ComputeRegion + "-a", ComputeRegion + "-b", ComputeRegion + "-c"}
}

// GeneratedNEG returns the default name of a Service port's NEGs, for a port whose annotation gives no name.
func GeneratedNEG(cluster, namespace, service string, port int32) string {
	parts := []string{cluster[:min(len(cluster), 8)], namespace, service, fmt.Sprint(port)}
	sum := md5.Sum([]byte(strings.Join(parts, "")))
	return fmt.Sprintf("%.54s-%x", "k8s1-"+strings.Join(parts, "-"), sum[:4])
}
