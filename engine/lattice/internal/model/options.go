package model

import (
	"strings"
	"time"

	"github.com/towtank/towtank/engine/internal/registration"
)

// Settings are the controller's own flags.
type Settings struct {
	// DefaultNetwork, if set, is created and associated with the VPC at the start.
	DefaultNetwork string
	// NetworkOverride makes every Gateway use DefaultNetwork.
	NetworkOverride bool
	// NoTagIndex reads tags from Lattice, one resource at a time, and not from the Resource Groups Tagging API.
	NoTagIndex bool
	// FollowSpec follows Gateway API where upstream (the AWS Gateway API Controller) departs from it: ReferenceGrants,
	// the precedence of rules, prefixes that end at a segment, and the case of header values.
	FollowSpec bool
	// RegisterUnready puts pods into groups that have no health check before their containers are ready, as upstream does.
	RegisterUnready bool
	// Retention is how long the service of a route that no parent accepts is kept.
	Retention time.Duration
	// Workers is how many routes of each kind are reconciled at once.
	Workers int
	// DriftInterval, unless it is 0 or more than 5 minutes, is the most time between reads of the cloud.
	DriftInterval time.Duration
}

// Options are all of the settings that the controller reads.
type Options struct {
	registration.Common
	Settings
}

// NetworkOf returns the name or the id of the service network of the Gateway with that name.
func (o Options) NetworkOf(gatewayName string) string {
	if o.NetworkOverride {
		return o.DefaultNetwork
	}
	return gatewayName
}

// InAccount reports whether an ARN is of the controller's own AWS account.
func (o Options) InAccount(arn string) bool { return strings.Contains(arn, ":"+o.AccountID+":") }
