package service

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// A snapshot is all that the plan for one Service depends on.
type snapshot struct {
	now           time.Time
	config        *model.Config
	deletionLimit time.Duration
	service       model.Service
	// negs has the NEGs that the Service mentions or owns.
	negs model.NEGs
	// released has the wanted NEGs that another Service of the namespace has given up, and that this one will take over.
	released sets.Set[model.Key]
	// awaitingResync means that the project has not been listed yet, so the Service may own NEGs that negs lacks.
	awaitingResync bool
	// writeErr is why the last update of the Service failed, if it did.
	writeErr error
}

// actions is the plan for one Service.
type actions struct {
	// readNEGs are the NEGs to wake, because nothing is known of them.
	readNEGs []model.Key
	// warnings are all of the problems that the Service has now.
	warnings []model.Warning
	// condition is what the HealthyTargets condition is to report, if setCondition is true. Empty removes it.
	condition    model.Warning
	setCondition bool
	// recordAdoptions are the NEGs to record in the ConfigMap before the Service is updated.
	recordAdoptions []model.Key
	// status is the new status annotation, or nil to leave it. A status without names removes the annotation.
	status *model.Status
	// finalizer says whether the Service is to have the finalizer.
	finalizer bool
	// leftoverWarning, if set, is to be emitted once the finalizer is removed. No later event could name those NEGs.
	leftoverWarning string

	requeueAfter time.Duration
	// untilDeletionLimit is how much longer a deletion waits for NEGs, or 0.
	untilDeletionLimit time.Duration
}

// plan decides what to write to a Service, and what to report about it.
func plan(s snapshot) actions {
	s.negs = s.withoutOutdated()
	service := s.service
	p := actions{requeueAfter: membership.MaxDriftInterval}
	if len(s.released) > 0 {
		p.requeueAfter = shared.BlockedPoll // No event tells if the owner asks for the NEG again.
	}
	p.readNEGs = slices.DeleteFunc(s.negs.Keys(), func(key model.Key) bool { return s.negs[key] != model.NEG{} })

	p.warnings = s.warnings()
	p.condition, p.setCondition = s.healthyTargets()
	if p.condition.Reason != "" {
		p.warnings = append(p.warnings, p.condition)
	}

	p.finalizer = len(service.WantedNEGs()) > 0 || service.HasFinalizer() && s.mayOwnNEGs()
	if service.Deleting() && s.deletionLimit > 0 {
		p.untilDeletionLimit = max(service.Object.DeletionTimestamp.Add(s.deletionLimit).Sub(s.now), 0)
		p.finalizer = p.finalizer && p.untilDeletionLimit > 0
	}

	status := service.Status
	if !s.inProgress() {
		status = s.nextStatus()
		if s.changesAnnotation(status) {
			p.status = new(status)
		}
	}
	if service.Deleting() && !p.finalizer {
		status = model.Status{} // It goes with the Service.
		if service.HasFinalizer() {
			p.leftoverWarning = s.leftoverWarning()
		}
	}
	p.recordAdoptions = s.losingProof(status)
	return p
}

// withoutOutdated returns the snapshot's NEGs. A NEG that this Service is about to own is treated as not yet read.
func (s snapshot) withoutOutdated() model.NEGs {
	negs := maps.Clone(s.negs)
	for key, neg := range s.negs {
		switch {
		case s.released.Has(key) && neg.InUse:
			// Its deletion failed, but will not be tried again.
			negs[key] = model.NEG{}
		case s.released.Has(key):
			// The status waits for the takeover in all zones, and there is a Warning only if that fails.
			negs[key] = model.NEG{Failure: neg.Failure}
		case neg.Phase == model.Present && !neg.Owned() && s.service.Status.Lists(key) && s.config.MayAdopt(s.service.Name(), key.Name, neg.Metadata):
			// It was found to have no owner before the status listed it. It must stay in the status, which is the only proof of its owner.
			negs[key] = model.NEG{}
		}
	}
	return negs
}

// mayOwnNEGs reports whether any NEG may still belong to the Service.
func (s snapshot) mayOwnNEGs() bool {
	for _, neg := range s.negs {
		if neg.Owner == s.service.Name() || neg.Phase == model.Unknown {
			return true
		}
	}
	return s.awaitingResync
}

// inProgress reports whether a NEG is being read, created or deleted, which will soon change the status.
// The write waits for that, so that it is made only once.
func (s snapshot) inProgress() bool {
	for key, neg := range s.negs {
		if s.service.Wants(key) && neg.Pending() || !neg.Failing() && (neg.Phase == model.Unknown || neg.Phase == model.Deleting) {
			return true
		}
	}
	return false
}

func (s snapshot) changesAnnotation(next model.Status) bool {
	if len(next.Names) == 0 {
		_, has := s.service.Object.Annotations[hybridneg.StatusAnnotation]
		return has
	}
	return !maps.Equal(next.Names, s.service.Status.Names) || !slices.Equal(next.Zones, s.service.Status.Zones)
}

// losingProof lists the NEGs that the Service has, or may have, adopted, and that the next status will not list.
// An adopted NEG's metadata does not prove its owner, so the owner must then be recorded in the ConfigMap.
func (s snapshot) losingProof(next model.Status) (keys []model.Key) {
	for _, key := range s.negs.Keys() {
		neg := s.negs[key]
		listed := s.service.Status.Lists(key)
		aboutToBeListed := s.service.Wants(key) && !listed
		adopted := neg.Adopted && neg.Owner == s.service.Name() && !aboutToBeListed
		maybeAdopted := neg.Phase == model.Unknown && !neg.Owned() && listed
		if (adopted || maybeAdopted) && !next.Lists(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// leftoverWarning names the NEGs that outlive the Service, or returns "".
func (s snapshot) leftoverWarning() string {
	var leftovers []string
	for _, key := range s.negs.Keys() {
		if neg := s.negs[key]; neg.Owner == s.service.Name() || neg.Phase == model.Unknown && neg.Failing() {
			leftovers = append(leftovers, key.String())
		}
	}
	if len(leftovers) == 0 {
		return ""
	}
	return "The Service is deleted before its NEGs. They will be deleted once no backend service uses them and Compute allows it, unless the Service is made again: " +
		strings.Join(leftovers, ", ")
}
