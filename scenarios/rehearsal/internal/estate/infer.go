package estate

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/intake"
)

// A Source is the content of a file.
type Source = intake.Source

// Gather reads files, the YAML and JSON files below folders, and stdin for "-".
func Gather(paths []string, stdin io.Reader) ([]Source, error) { return intake.Gather(paths, stdin) }

// Options supplies what the manifests leave out.
type Options struct {
	// Namespace is that of the objects which name none.
	Namespace string
	// NamespaceLabels are given to every namespace.
	NamespaceLabels map[string]string
	// World holds records, or the output of `aws elbv2 describe-target-groups`.
	World []Source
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

// A survey is one inference under way.
type survey struct {
	*intake.Input
	opts       Options
	world      world
	services   map[*intake.Object]*service
	namespaces map[string]*Namespace
	owners     []*owner
	claims     []*claim
	gaps       []Gap
}

// Infer works out the estate of some manifests. It reads nothing else, and changes no source.
func Infer(sources []Source, opts Options) (*Estate, error) {
	opts.Namespace = cmp.Or(opts.Namespace, metav1.NamespaceDefault)
	if err := opts.check(); err != nil {
		return nil, err
	}
	input, err := intake.Read(sources, opts.Namespace)
	if err != nil {
		return nil, err
	}
	s := &survey{Input: input, opts: opts, services: map[*intake.Object]*service{}, namespaces: map[string]*Namespace{}}
	for _, step := range []func() error{
		s.readWorld, s.readServices, s.readOwners, s.readAutoscalers, s.readBudgets, s.readTakeovers, s.readWaysIn, s.readBindings,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	s.world.describeUnbound(s.claims)
	for _, c := range s.claims {
		s.settle(c)
	}
	for _, o := range s.owners {
		if o.workload == nil || len(o.workload.Fronts) == 0 {
			continue
		}
		if err := s.readPods(o); err != nil {
			return nil, err
		}
		o.workload.Nodes = s.nodesOf(o)
		o.workload.Exclusives = s.exclusivesOf(o)
	}
	return s.estate(), nil
}

// readWaysIn reads all that may lead requests to a Service, but for the bindings.
func (s *survey) readWaysIn() error {
	for _, o := range s.Objects {
		var err error
		switch o.Kind {
		case intake.Ingress:
			err = s.readIngress(o)
		case intake.Service:
			err = cmp.Or(s.readLoadBalancer(s.services[o]), s.readNEGs(s.services[o]))
		case intake.HTTPRoute, intake.GRPCRoute, intake.TLSRoute, intake.TCPRoute, intake.UDPRoute:
			err = s.readRoute(o)
		case intake.ServiceExport:
			err = s.readExport(o)
		default:
			s.readForeign(o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) estate() *Estate {
	e := &Estate{Input: s.Input, Gaps: s.gaps, Apps: s.world.apps, Nodes: s.world.nodes}
	for _, o := range s.owners {
		switch {
		case o.workload != nil && len(o.workload.Fronts) > 0:
			e.Workloads = append(e.Workloads, o.workload)
		case !o.reached && o.serves():
			s.Note(o.First.Position, "%s is behind no balancer that the input shows, and is not rehearsed", o)
		}
	}
	s.noteUnusedWorld()
	e.Notes = s.Notes

	files := map[string]int{}
	for i, o := range slices.Backward(s.Objects) {
		files[o.First.File] = i
	}
	slices.SortStableFunc(e.Gaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(files[a.At.File], files[b.At.File]), cmp.Compare(a.At.Line, b.At.Line))
	})
	return e
}
