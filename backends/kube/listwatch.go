package kube

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// nameField selects by name. RBAC can limit a list or a watch that uses it to that name.
	nameField = "metadata.name"
	// timeoutSlack is how close to its timeout a watch must end for that to be the cause.
	timeoutSlack = 5 * time.Second
)

// A listWatch lists and watches one kind for its informer.
// It reports what becomes of its watches, because client-go resumes them silently.
type listWatch struct {
	all toolscache.ListerWatcherWithContext
	// name, if set, limits the list and the watch to objects of that name.
	name   string
	trim   func(client.Object) client.Object
	now    func() instant
	report func(watchEvent)
}

func (l listWatch) selector() string {
	if l.name == "" {
		return ""
	}
	return fields.OneTermEqualSelector(nameField, l.name).String()
}

// list returns one page, trimmed. It is used where the API server cannot stream a cache's first
// contents, and keeps the process from holding all objects untrimmed at its start.
func (l listWatch) list(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
	l.report(relisted)
	opts.FieldSelector = l.selector()
	// With a version, the server ignores the limit if that is "0", and otherwise lists exactly that old state. The latest
	// state is always new enough. A list with no limit keeps its version, so that the server's own cache can answer it.
	if opts.Limit > 0 {
		opts.ResourceVersion, opts.ResourceVersionMatch = "", ""
	}
	page, err := l.all.ListWithContext(ctx, opts)
	if err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(page)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		if object, ok := item.(client.Object); ok {
			items[i] = l.trim(object)
		}
	}
	return page, meta.SetList(page, items)
}

// A watchEvent is a step in the life of a watch.
type watchEvent int

const (
	watchOpened watchEvent = iota
	// watchTimedOut is how each watch ends, after 5 to 10 min, if nothing goes wrong.
	watchTimedOut
	watchInterrupted
	// watchFailed says that a watch could not be opened.
	watchFailed
	// relisted says that the informer begins again from the API server's present state.
	relisted
)

func (l listWatch) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	if ptr.Deref(opts.SendInitialEvents, false) {
		l.report(relisted)
	}
	sent := l.now()
	opts.FieldSelector = l.selector()
	opened, err := l.all.WatchWithContext(ctx, opts)
	if err != nil {
		// Without the permission, client-go lists again and again, which leaves nothing to verify.
		// And a server that sheds load has lost nothing, and needs no more lists.
		if !apierrors.IsForbidden(err) && !apierrors.IsTooManyRequests(err) && ctx.Err() == nil {
			l.report(watchFailed)
		}
		return nil, err
	}
	l.report(watchOpened)
	timeout := time.Duration(ptr.Deref(opts.TimeoutSeconds, 0)) * time.Second
	return reportingWatch{Interface: opened, stopped: sync.OnceFunc(func() {
		switch {
		case ctx.Err() != nil:
		case timeout > 0 && (l.now().since(sent)-timeout).Abs() < timeoutSlack:
			l.report(watchTimedOut)
		default:
			l.report(watchInterrupted)
		}
	})}, nil
}

// A reportingWatch reports the end of a watch from Stop, which client-go calls as soon as a watch has ended.
type reportingWatch struct {
	watch.Interface
	stopped func()
}

func (w reportingWatch) Stop() {
	w.stopped()
	w.Interface.Stop()
}
