package timeline

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/towtank/towtank/fakes/ec2"
)

type targetKey struct{ api, group, address string }

// targetLine is how all three balancers trace a target: group, address, state and reason.
var targetLine = regexp.MustCompile(`^(\S+): (\S+:\d+) (?:is ([\w.]+) ?(.*)|gets no more requests)$`)

// An ELBv2 target gets requests for some time after its deregistration. Lattice targets and NEG endpoints are shown as idle as soon as they drain.
const stillRouted = "still routed, draining"

func (r *Recorder) readBalancer(api, text string) {
	m := targetLine.FindStringSubmatch(text)
	if m == nil {
		return
	}
	key := targetKey{api, m[1], m[2]}
	state := strings.ToLower(m[3])
	reason := strings.Trim(m[4], "()")
	now := r.now()
	l := r.targets[key]
	present := l.current()
	routed := present != nil && present.Category == Leaving
	switch draining := strings.HasSuffix(state, "draining"); {
	case state == "" && routed && present.State == stillRouted:
		l.enter(now, "draining", Idle, present.Detail)
	case state == "" && routed, state == "gone" && !routed:
		l.leave(now)
	case state == "":
	case state == "gone":
		l.enter(now, "still routed, gone", Leaving, "")
	case draining && present != nil && api == "elbv2":
		l.enter(now, stillRouted, Leaving, reason)
	case draining && present != nil:
		l.enter(now, state, Idle, reason)
	default:
		r.targetLane(key).enter(now, state, targetCategory(state), reason)
	}
}

// targetLane returns a target's row in the chart: a new row if the target was gone, or another pod has its address.
func (r *Recorder) targetLane(key targetKey) *Lane {
	var holder *Lane
	if address, err := netip.ParseAddrPort(key.address); err == nil {
		if object := r.world.Cluster.Holder(address.Addr(), int32(address.Port())); object != nil && r.pods[podKey(object)] != nil {
			holder = r.pods[podKey(object)].Lane
		}
	}
	l := r.targets[key]
	if l.current() == nil || holder != nil && holder != l.pod {
		l.leave(r.now())
		l = r.newLane(Target, key.api+" "+key.group, key.address)
		l.pod = holder
		r.targets[key] = l
	}
	return l
}

func targetCategory(state string) Category {
	switch state {
	case "initial", "attached":
		return Starting
	case "healthy", "unavailable": // An unavailable target is not health-checked, and gets requests.
		return Working
	case "unhealthy":
		return Broken
	default:
		return Idle
	}
}

func (r *Recorder) interfaceChanged(old, i *ec2.Interface) {
	if i == nil {
		r.interfaces[old.ID].leave(r.now())
		delete(r.interfaces, old.ID)
		return
	}
	l := r.interfaces[i.ID]
	if l == nil {
		l = r.newLane(Interface, string(i.Type), i.ID)
		r.interfaces[i.ID] = l
	}
	if i.Association.Trunk != "" {
		l.Within = string(types.NetworkInterfaceTypeBranch)
	}
	detail := "at " + i.Addresses[0].String()
	if instance := r.world.InstanceOf(*i); instance != "" {
		detail = "on " + instance + " " + detail
	}
	l.enter(r.now(), string(i.Status), interfaceCategory(i.Status), detail)
}

func interfaceCategory(status types.NetworkInterfaceStatus) Category {
	switch status {
	case types.NetworkInterfaceStatusAttaching:
		return Starting
	case types.NetworkInterfaceStatusInUse, types.NetworkInterfaceStatusAssociated:
		return Working
	case types.NetworkInterfaceStatusDetaching:
		return Leaving
	default:
		return Idle
	}
}
