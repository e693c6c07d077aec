package lattice

import (
	"net/netip"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
)

// A Write is a change to one resource, just before it takes effect.
type Write struct {
	// ARN identifies the resource or, for a target, its target group.
	ARN string
	// Deleted is also set when a service or a VPC association begins to be deleted.
	Created, Deleted bool
	// Linked says that the change only follows from a write to another resource: a group
	// gains or loses a service, or a subscription goes with what it logs.
	Linked bool
	// Tags, if not nil, are to replace the resource's tags.
	Tags map[string]string
	// Auth, if not nil, is to replace the auth settings of a service or a network.
	Auth *Auth
	// TakesOver says that a rule has just given a group requests that healthy targets of other groups were getting.
	TakesOver bool
	// Registered or Deregistered is valid if the change is to a target.
	Registered, Deregistered netip.AddrPort
}

// ObserveWrites reports each later change to fn, whoever makes it. A creation is reported just after.
func (f *Fake) ObserveWrites(fn func(Write)) { f.observers = append(f.observers, fn) }

func (f *Fake) notify(w Write) {
	for _, observe := range f.observers {
		observe(w)
	}
}

// EverExisted reports whether there has been a resource of that ARN.
func (f *Fake) EverExisted(arn string) bool { return f.tags[arn] != nil }

// LastPass returns when a health check of any group last passed at an address, and whether any check ever has.
func (f *Fake) LastPass(ip netip.Addr) (at time.Duration, ever bool) {
	for _, t := range f.byIP[ip] {
		t.notePass()
	}
	at, ever = f.passes[ip]
	return at, ever
}

// notePass records the target's last check, if that has passed. It must come before each change of what checks would find.
func (t *target) notePass() {
	f := t.members.fake
	if now := f.present(); t.serves && (t.Status == types.TargetStatusHealthy || t.Status == types.TargetStatusUnhealthy) {
		if last := now - (now-t.firstCheck)%t.interval(); last >= t.servesSince {
			f.passes[t.Address.Addr()] = max(f.passes[t.Address.Addr()], last)
		}
	}
}
