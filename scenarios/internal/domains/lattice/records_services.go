package lattice

import (
	"fmt"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A LatticeService is a service of VPC Lattice.
type LatticeService struct {
	Name         string            `json:"name" jsonschema:"required"`
	Tags         map[string]string `json:"tags,omitempty"`
	CustomDomain string            `json:"customDomain,omitempty"`
	AuthType     string            `json:"authType,omitempty" jsonschema:"enum=NONE,enum=AWS_IAM" jsonschema_description:"Default NONE, or as it is."`
	Status       string            `json:"status,omitempty" jsonschema:"readOnly=true,enum=ACTIVE,enum=CREATE_IN_PROGRESS,enum=CREATE_FAILED,enum=DELETE_IN_PROGRESS,enum=DELETE_FAILED"`
	Networks     []string          `json:"networks,omitempty" jsonschema:"readOnly=true" jsonschema_description:"Those with which its association is active."`
	Certificate  string            `json:"certificate,omitempty" jsonschema:"readOnly=true" jsonschema_description:"The last part of its certificate's ARN."`
}

var serviceKind = resourceKind(listServices, world.KindSpec[LatticeService]{Put: putService})

func listServices(w *world.World) (all []resource[LatticeService]) {
	for _, s := range w.Lattice.Services() {
		all = append(all, removable(serviceRecord(w, s), func() { w.Lattice.RemoveService(s) }))
	}
	return all
}

func serviceRecord(w *world.World, s lattice.Service) *LatticeService {
	r := &LatticeService{Name: *s.Name, Tags: w.Lattice.Tags(*s.Arn), CustomDomain: aws.ToString(s.CustomDomainName), Status: string(s.Status)}
	r.AuthType = string(s.AuthType)
	if s.CertificateArn != nil {
		r.Certificate = path.Base(*s.CertificateArn)
	}
	for _, a := range w.Lattice.Associations(s) {
		if a.Status == types.ServiceNetworkServiceAssociationStatusActive {
			r.Networks = append(r.Networks, *a.ServiceNetworkName)
		}
	}
	return r
}

func putService(w world.Edit, r *LatticeService) error {
	if err := w.Lattice.PutService(r.Name, r.CustomDomain, r.Tags); err != nil || r.AuthType == "" {
		return err
	}
	s, _ := w.Lattice.ServiceNamed(r.Name)
	w.Lattice.SetAuthType(*s.Arn, types.AuthType(r.AuthType))
	return nil
}

// A LatticeListener is a port of a Lattice service.
type LatticeListener struct {
	Service  string `json:"service"`
	Port     int32  `json:"port"`
	Protocol string `json:"protocol" jsonschema:"enum=HTTP,enum=HTTPS,enum=TLS_PASSTHROUGH"`
}

// Describe implements [record.Describer].
func (r *LatticeListener) Describe() string {
	return fmt.Sprintf("LatticeListener %s:%d", r.Service, r.Port)
}

var listenerKind = resourceKind(listListeners, world.KindSpec[LatticeListener]{})

func listListeners(w *world.World) (all []resource[LatticeListener]) {
	for _, s := range w.Lattice.Services() {
		for _, l := range w.Lattice.Listeners(s) {
			r := &LatticeListener{Service: *s.Name, Port: *l.Port, Protocol: string(l.Protocol)}
			all = append(all, removable(r, func() { w.Lattice.RemoveListener(s, l) }))
		}
	}
	return all
}

// A LatticeRule is a rule of a listener, other than its default one.
type LatticeRule struct {
	Service  string  `json:"service"`
	Port     int32   `json:"port"`
	Priority int32   `json:"priority"`
	Weights  []int32 `json:"weights,omitempty" jsonschema_description:"Those of the target groups that it forwards to."`
}

// Describe implements [record.Describer].
func (r *LatticeRule) Describe() string {
	return fmt.Sprintf("LatticeRule %d of %s:%d", r.Priority, r.Service, r.Port)
}

var ruleKind = resourceKind(listRules, world.KindSpec[LatticeRule]{})

func listRules(w *world.World) (all []resource[LatticeRule]) {
	for _, s := range w.Lattice.Services() {
		for _, l := range w.Lattice.Listeners(s) {
			for _, r := range slices.DeleteFunc(w.Lattice.Rules(l), func(r lattice.Rule) bool { return *r.IsDefault }) {
				all = append(all, removable(ruleRecord(s, l, r), func() { w.Lattice.RemoveRule(s, r) }))
			}
		}
	}
	return all
}

func ruleRecord(s lattice.Service, l lattice.Listener, r lattice.Rule) *LatticeRule {
	shown := &LatticeRule{Service: *s.Name, Port: *l.Port, Priority: *r.Priority}
	if forward, is := r.Action.(*types.RuleActionMemberForward); is {
		for _, share := range forward.Value.TargetGroups {
			shown.Weights = append(shown.Weights, ptr.Deref(share.Weight, 100))
		}
	}
	return shown
}

// A Certificate is a certificate in AWS Certificate Manager.
type Certificate struct {
	Name    string   `json:"name" jsonschema:"required" jsonschema_description:"The last part of its ARN."`
	Domains []string `json:"domains,omitempty" jsonschema_description:"Its domain name, and then its alternative names."`
	Status  string   `json:"status,omitempty" jsonschema:"enum=ISSUED,enum=PENDING_VALIDATION,enum=EXPIRED,enum=REVOKED" jsonschema_description:"Default ISSUED."`
}

var certificateKind = resourceKind(listCertificates, world.KindSpec[Certificate]{Put: putCertificate})

func listCertificates(w *world.World) (all []resource[Certificate]) {
	for _, c := range w.Lattice.Certificates() {
		r := &Certificate{Name: c.ID, Domains: slices.Clone(c.Domains), Status: string(c.Status)}
		all = append(all, removable(r, func() { w.Lattice.RemoveCertificate(c.ID) }))
	}
	return all
}

func putCertificate(w world.Edit, r *Certificate) error {
	return w.Lattice.PutCertificate(lattice.Certificate{ID: r.Name, Domains: r.Domains, Status: acmtypes.CertificateStatus(r.Status)})
}
