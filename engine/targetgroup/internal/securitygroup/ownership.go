package securitygroup

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

const (
	maxDescriptionLength = 255
	maxOwnerLength       = 40
)

var invalidInOwner = regexp.MustCompile(`[^A-Za-z0-9._/-]`)

// ownership is what a rule's description says about the controllers that use the rule.
// EC2 stores equal rules only once, so controllers that need the same rule must share it.
type ownership struct {
	// managed is false for a rule that no controller made.
	managed bool
	// owners is sorted. It is empty once the last owner, releasedBy, has given the rule up.
	owners     []string
	releasedBy string
	// otherPairs are the description's unknown key=value pairs, which are preserved.
	otherPairs []string
}

func parseOwnership(description string) ownership {
	var o ownership
	for pair := range strings.SplitSeq(description, ",") {
		key, value, _ := strings.Cut(pair, "=")
		switch {
		case pair == v1beta1.RuleLabel:
			o.managed = true
		case key == v1beta1.RuleOwnersKey:
			o.owners = append(o.owners, strings.FieldsFunc(value, func(r rune) bool { return r == '+' })...)
		case key == v1beta1.RuleReleasedKey:
			o.releasedBy = value
		case pair != "":
			o.otherPairs = append(o.otherPairs, pair)
		}
	}
	slices.Sort(o.owners)
	switch {
	case !o.managed:
		return ownership{}
	case len(o.owners) > 0:
		o.releasedBy = ""
	case o.releasedBy == "":
		o.owners = []string{v1beta1.RuleOwnerUpstream}
	}
	return o
}

// String returns the rule's description.
func (o ownership) String() string {
	if !o.managed {
		return ""
	}
	pairs := append([]string{v1beta1.RuleLabel}, o.otherPairs...)
	if o.releasedBy != "" {
		pairs = append(pairs, v1beta1.RuleReleasedKey+"="+o.releasedBy)
	} else if !o.onlyUpstream() {
		pairs = append(pairs, v1beta1.RuleOwnersKey+"="+strings.Join(o.owners, "+"))
	}
	return strings.Join(pairs, ",")
}

func (o ownership) has(owner string) bool { return slices.Contains(o.owners, owner) }

// onlyUpstream reports whether the rule is as the AWS Load Balancer Controller ("upstream") writes it, with no owner named.
func (o ownership) onlyUpstream() bool { return len(o.owners) == 1 && o.has(v1beta1.RuleOwnerUpstream) }

// with adds an owner. If the description would get too long, one marker replaces all owners.
func (o ownership) with(owner string) ownership {
	o.managed = true
	o.releasedBy = ""
	o.owners = slices.Sorted(slices.Values(append(slices.Clone(o.owners), owner)))
	if len(o.String()) > maxDescriptionLength {
		o.owners = []string{v1beta1.RuleOwnerMany}
	}
	return o
}

// without removes an owner. The last owner to go releases the rule.
func (o ownership) without(owner string) ownership {
	o.owners = slices.DeleteFunc(slices.Clone(o.owners), func(other string) bool { return other == owner })
	if len(o.owners) == 0 {
		o.releasedBy = owner
	}
	return o
}

// An identity tells this controller from others that may use the same security group.
type identity struct {
	// name is the controller's name in rule descriptions.
	name string
	// clusterTag is the tag key of our cluster's groups.
	clusterTag string
	// namespaced is set if other controllers may serve the cluster's other namespaces.
	namespaced bool
}

func newIdentity(cluster, namespace string) identity {
	name := strings.TrimSuffix(cluster+"/"+namespace, "/")
	if name == "" || len(name) > maxOwnerLength || invalidInOwner.MatchString(name) {
		sum := sha256.Sum256([]byte(name))
		hash := fmt.Sprintf("-%x", sum[:5])
		name = invalidInOwner.ReplaceAllString(name, "_")
		name = name[:min(len(name), maxOwnerLength-len(hash))] + hash
	}
	return identity{name: name, clusterTag: v1beta1.ClusterTagPrefix + cluster, namespaced: namespace != ""}
}

// adoptNamespacedRules treats as ours the rules that this cluster's controllers made
// when they ran with --watch-namespace, if we now serve all namespaces. It changes g.
func (id identity) adoptNamespacedRules(g group) {
	if id.namespaced {
		return
	}
	rename := func(owner string) string {
		if strings.HasPrefix(owner, id.name+"/") {
			return id.name
		}
		return owner
	}
	for r, o := range g.rules {
		for i := range o.owners {
			o.owners[i] = rename(o.owners[i])
		}
		slices.Sort(o.owners)
		o.owners = slices.Compact(o.owners)
		o.releasedBy = rename(o.releasedBy)
		g.rules[r] = o
	}
}

// owns reports whether a rule is ours to remove.
func (id identity) owns(o ownership) bool { return o.has(id.name) || o.releasedBy == id.name }

// seesOtherOwner reports whether a rule names another controller.
func (id identity) seesOtherOwner(o ownership) bool {
	return o.releasedBy != "" && o.releasedBy != id.name ||
		slices.ContainsFunc(o.owners, func(owner string) bool { return owner != id.name && owner != v1beta1.RuleOwnerUpstream })
}

// groupUsage is what a group's tags and rules show about the controllers that use it.
type groupUsage struct {
	hasClusterTag, hasOwnRules, hasUpstreamRules bool
	// exclusive says that there is no sign of another controller.
	exclusive bool
}

func (id identity) usageOf(g group) groupUsage {
	u := groupUsage{exclusive: !id.namespaced, hasClusterTag: g.tags[id.clusterTag] == "owned" || g.tags[id.clusterTag] == "shared"}
	for key := range g.tags {
		u.exclusive = u.exclusive && (key == id.clusterTag || !strings.HasPrefix(key, v1beta1.ClusterTagPrefix))
	}
	for _, o := range g.rules {
		u.exclusive = u.exclusive && !id.seesOtherOwner(o)
		u.hasOwnRules = u.hasOwnRules || id.owns(o)
		u.hasUpstreamRules = u.hasUpstreamRules || o.onlyUpstream()
	}
	return u
}
