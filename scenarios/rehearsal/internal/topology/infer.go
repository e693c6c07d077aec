package topology

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// Options supplies what the manifests leave out.
type Options struct {
	// Namespace is the default for objects that name no namespace.
	Namespace string
	// NamespaceLabels are given to every namespace.
	NamespaceLabels map[string]string
	// World holds the --world files: records of the user's cloud and programs, or the output of `aws elbv2 describe-target-groups`.
	World []manifests.Source
}

func (o Options) check() error {
	if problems := validation.IsDNS1123Label(o.Namespace); len(problems) > 0 {
		return fmt.Errorf("%q cannot name a namespace: %s", o.Namespace, problems[0])
	}
	if problems := metavalidation.ValidateLabels(o.NamespaceLabels, nil); len(problems) > 0 {
		return fmt.Errorf("%q cannot be in a namespace's label: %s", problems[0].BadValue, problems[0].Detail)
	}
	return nil
}

// A scanner goes through the input's objects, and collects a [Topology].
type scanner struct {
	*manifests.Input
	opts       Options
	world      world
	services   map[*manifests.Object]*service
	namespaces map[string]*Namespace
	owners     []*owner
	candidates []*candidate
	unmodelled []Unmodelled
}

// Infer works out the topology of some manifests. It reads nothing else, and changes no source.
func Infer(sources []manifests.Source, opts Options) (*Topology, error) {
	opts.Namespace = cmp.Or(opts.Namespace, metav1.NamespaceDefault)
	if err := opts.check(); err != nil {
		return nil, err
	}
	input, err := manifests.Read(sources, opts.Namespace)
	if err != nil {
		return nil, err
	}
	s := &scanner{Input: input, opts: opts, services: map[*manifests.Object]*service{}, namespaces: map[string]*Namespace{}}
	for _, step := range []func() error{
		s.readWorld, s.readServices, s.readOwners, s.readAutoscalers, s.readBudgets, s.readProgressiveDelivery, s.readRouting, s.readBindings,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	s.world.describeUnbound(s.candidates)
	for _, c := range s.candidates {
		s.resolve(c)
	}
	for _, o := range s.owners {
		if o.workload == nil || len(o.workload.TargetGroups) == 0 {
			continue
		}
		if err := s.readPods(o); err != nil {
			return nil, err
		}
		o.workload.Nodes = s.nodesOf(o)
		o.workload.Constraints = s.constraintsOf(o)
	}
	return s.topology(), nil
}

// readRouting reads every object that may send requests to a Service, except the TargetGroupBindings.
func (s *scanner) readRouting() error {
	for _, o := range s.Objects {
		var err error
		switch o.Kind {
		case manifests.Ingress:
			err = s.readIngress(o)
		case manifests.Service:
			err = cmp.Or(s.readLoadBalancer(s.services[o]), s.readNEGs(s.services[o]))
		case manifests.HTTPRoute, manifests.GRPCRoute, manifests.TLSRoute, manifests.TCPRoute, manifests.UDPRoute:
			err = s.readRoute(o)
		case manifests.ServiceExport:
			err = s.readExport(o)
		default:
			s.readThirdParty(o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) topology() *Topology {
	e := &Topology{Input: s.Input, Unmodelled: s.unmodelled, Apps: s.world.apps, Nodes: s.world.nodes}
	for _, o := range s.owners {
		switch {
		case o.workload != nil && len(o.workload.TargetGroups) > 0:
			e.Workloads = append(e.Workloads, o.workload)
		case !o.reached && o.isLongRunning():
			s.Note(o.First.Position, "%s is behind no balancer that the input shows, and is not rehearsed", o)
		}
	}
	s.noteUnusedWorld()
	e.Notes = s.Notes

	files := map[string]int{}
	for i, o := range slices.Backward(s.Objects) {
		files[o.First.File] = i
	}
	slices.SortStableFunc(e.Unmodelled, func(a, b Unmodelled) int {
		return cmp.Or(cmp.Compare(files[a.At.File], files[b.At.File]), cmp.Compare(a.At.Line, b.At.Line))
	})
	return e
}

// skipService records all that a Service selects as unmodelled, or the Service itself if it selects nothing.
func (s *scanner) skipService(svc *service, at document.Position, reason string) {
	owners := s.selected(svc)
	for _, o := range owners {
		s.skipOwner(o, at, reason)
	}
	if len(owners) == 0 {
		s.skipObject(svc.source, at, reason)
	}
}

func (s *scanner) skipOwner(o *owner, at document.Position, reason string) {
	o.reached = true
	s.skipObject(o.Object, at, reason)
}

func (s *scanner) skipObject(o *manifests.Object, at document.Position, reason string) {
	s.addUnmodelled(Unmodelled{Kind: o.Type.Kind, Namespace: o.Namespace, Name: o.Name, At: at, Reason: reason})
}

// addUnmodelled keeps the first reason for each object.
func (s *scanner) addUnmodelled(g Unmodelled) {
	if !slices.ContainsFunc(s.unmodelled, func(other Unmodelled) bool {
		return other.Kind == g.Kind && other.Namespace == g.Namespace && other.Name == g.Name
	}) {
		s.unmodelled = append(s.unmodelled, g)
	}
}
