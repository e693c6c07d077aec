package gce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

// A BackendService belongs to the user. It is only read, because a NEG does not say what uses or checks it.
type BackendService struct {
	Name string
	NEGs sets.Set[model.Key]
	// showsHealth is set if its health checks show in its NEGs' lists of endpoints. Checks made by Envoy do not.
	showsHealth bool
}

// BackendServices are the project's backend services, sorted by name.
type BackendServices struct {
	all []BackendService
	// Partial is set if a region did not answer, or the controller may not list them.
	Partial bool
}

// Using returns the backend services that use a NEG.
func (b BackendServices) Using(key model.Key) []BackendService {
	return slices.DeleteFunc(slices.Clone(b.all), func(s BackendService) bool { return !s.NEGs.Has(key) })
}

// ShowHealthIn reports whether a NEG's endpoints will show health, sooner or later.
func (b BackendServices) ShowHealthIn(key model.Key) bool {
	return slices.ContainsFunc(b.Using(key), func(s BackendService) bool { return s.showsHealth })
}

// ListBackendServices returns the project's backend services. A lack of permission is only logged.
func (c *Client) ListBackendServices(ctx context.Context) (BackendServices, error) {
	var listed BackendServices
	request := &computepb.AggregatedListBackendServicesRequest{Project: c.Project}
	for page, err := range pages(ctx, c, compute.ListBackendServices, c.Port.ListBackendServices, request, &request.PageToken) {
		if cloud.Classify(err) == cloud.Refused {
			c.Env.Log.Error(err, "going by the endpoints' health alone; grant the role in deploy/iam/neg.yaml to let backend services be listed")
			return BackendServices{Partial: true}, nil
		}
		if err != nil {
			return listed, fmt.Errorf("listing the backend services of project %s: %w", c.Project, err)
		}
		for _, scope := range page.GetItems() {
			for _, service := range scope.GetBackendServices() {
				listed.all = append(listed.all, backendServiceOf(service))
			}
		}
		listed.Partial = listed.Partial || len(page.GetUnreachables()) > 0
	}
	slices.SortFunc(listed.all, func(a, b BackendService) int { return cmp.Compare(a.Name, b.Name) })
	return listed, nil
}

func backendServiceOf(service *computepb.BackendService) BackendService {
	scheme := service.GetLoadBalancingScheme()
	b := BackendService{
		Name: service.GetName(), NEGs: sets.New[model.Key](),
		// These are the global and the classic external load balancers.
		showsHealth: service.GetRegion() == "" && (scheme == "EXTERNAL" || scheme == "EXTERNAL_MANAGED"),
	}
	for _, backend := range service.GetBackends() {
		if key, isNEG := keyOfLink(backend.GetGroup()); isNEG {
			b.NEGs.Insert(key)
		}
	}
	return b
}

// keyOfLink reads a URL that ends in zones/ZONE/networkEndpointGroups/NAME.
func keyOfLink(link string) (key model.Key, isNEG bool) {
	parts := strings.Split(link, "/")
	parts = parts[max(len(parts)-4, 0):]
	if len(parts) < 4 || parts[0] != "zones" || parts[2] != "networkEndpointGroups" {
		return model.Key{}, false
	}
	return model.Key{Zone: parts[1], Name: parts[3]}, true
}
