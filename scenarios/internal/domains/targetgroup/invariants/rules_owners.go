package invariants

import (
	"regexp"
	"slices"
	"strings"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
)

// ruleOwners is what a security-group rule's description says about who needs the rule.
type ruleOwners struct {
	// managed says that the description has the label of rules made for TargetGroupBindings.
	managed bool
	// ours says that it names this controller as an owner, and released that this controller was the last owner and is about to revoke the rule.
	ours, released bool
	// upstream says that it names the AWS Load Balancer Controller among the owners,
	// or names nobody and was not made by a program that is being tested in place of towtank.
	upstream bool
	// others are the further owners, and releasedBy is the last owner, if that was a different controller.
	others     []string
	releasedBy string
	// pairs is the rest of the description.
	pairs []string
}

// ownersOf parses a rule's description. It returns the zero value for a nil or unmanaged rule.
func (d *domain) ownersOf(rule *ec2.Rule) ruleOwners {
	if rule == nil || rule.Protocol != "tcp" && rule.Protocol != "udp" {
		return ruleOwners{}
	}
	var o ruleOwners
	named := false
	for pair := range strings.SplitSeq(rule.Description, ",") {
		key, value, _ := strings.Cut(pair, "=")
		switch {
		case pair == v1beta1.RuleLabel:
			o.managed = true
		case key == v1beta1.RuleOwnersKey:
			for owner := range strings.SplitSeq(value, "+") {
				switch {
				case d.isOwnName(owner):
					o.ours = true
				case owner == v1beta1.RuleOwnerUpstream:
					o.upstream = true
				case owner != "":
					o.others = append(o.others, owner)
				}
			}
			named = named || value != ""
		case key == v1beta1.RuleReleasedKey:
			named = true
			if d.isOwnName(value) {
				o.released = true
			} else {
				o.releasedBy = value
			}
		default:
			o.pairs = append(o.pairs, pair)
		}
	}
	if !o.managed {
		return ruleOwners{}
	}
	if !named {
		o.ours = d.rules.madeByDropIn[undescribed(*rule)]
		o.upstream = !o.ours
	}
	return o
}

func (o ruleOwners) onlyOurs() bool {
	return (o.ours || o.released) && !o.upstream && len(o.others) == 0
}

func (o ruleOwners) onlyUpstreams() bool { return o.upstream && !o.ours && len(o.others) == 0 }

// tooMany reports whether the rule has had more owners than its description can name.
func (o ruleOwners) tooMany() bool { return slices.Contains(o.others, v1beta1.RuleOwnerMany) }

var fitsDescription = regexp.MustCompile(`^[A-Za-z0-9._/-]{1,40}$`)

func (d *domain) fullOwnerName() string {
	return strings.TrimSuffix(d.Settings().ClusterName+"/"+d.Settings().Namespace, "/")
}

// ownerName returns the controller's name in descriptions, or "" if it must shorten that and has not yet shown how.
func (d *domain) ownerName() string {
	name := d.fullOwnerName()
	if fitsDescription.MatchString(name) {
		return name
	}
	return d.rules.shortenedOwners[name]
}

// isOwnName reports whether an owner's name means this controller.
// A controller that serves all namespaces also answers to the names of its cluster's single-namespace controllers.
func (d *domain) isOwnName(owner string) bool {
	own := d.ownerName()
	return own != "" && (owner == own || d.Settings().Namespace == "" && strings.HasPrefix(owner, own+"/"))
}

// learnOwnerName takes the controller's shortened name from the first description that it adds itself to.
func (d *domain) learnOwnerName(old, current *ec2.Rule) {
	if d.ownerName() != "" {
		return
	}
	before := d.ownersOf(old).others
	for _, owner := range d.ownersOf(current).others {
		if !slices.Contains(before, owner) && owner != v1beta1.RuleOwnerMany {
			d.rules.shortenedOwners[d.fullOwnerName()] = owner
		}
	}
}

// groupOwnership says whether a security group is the controller's alone.
type groupOwnership struct {
	// hasClusterTag says that it has the cluster's tag, and tagIsValid that the value is "owned" or "shared".
	hasClusterTag, tagIsValid bool
	// shared says that another cluster or controller uses it.
	shared bool
	// maybeShared says that a rule hints at sharing: another controller has released the rule, or it names upstream.
	maybeShared bool
}

func (d *domain) ownershipOf(g ec2.SecurityGroup) groupOwnership {
	o := groupOwnership{shared: d.Settings().Namespace != ""}
	for key, value := range g.Tags {
		cluster, isCluster := strings.CutPrefix(key, v1beta1.ClusterTagPrefix)
		switch {
		case isCluster && cluster == d.Settings().ClusterName:
			o.hasClusterTag = true
			o.tagIsValid = value == "owned" || value == "shared"
		case isCluster:
			o.shared = true
		}
	}
	for _, rule := range d.EC2.RulesOf(g.ID) {
		owners := d.ownersOf(&rule)
		o.shared = o.shared || len(owners.others) > 0
		o.maybeShared = o.maybeShared || owners.releasedBy != "" || strings.Contains(rule.Description, v1beta1.RuleOwnerUpstream)
	}
	return o
}

// dropped returns another party's entry (an owner, a key=value pair or a release) that a new description has lost, or "".
func dropped(before, after ruleOwners) string {
	for _, owner := range before.others {
		if !slices.Contains(after.others, owner) && !after.tooMany() {
			return "the owner " + owner
		}
	}
	for _, pair := range before.pairs {
		if !slices.Contains(after.pairs, pair) {
			return pair
		}
	}
	if before.releasedBy != "" && after.releasedBy == "" && !after.ours {
		return "the release by " + before.releasedBy
	}
	return ""
}
