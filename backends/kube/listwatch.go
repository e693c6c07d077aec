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
type listWatch struct {
	all      toolscache.ListerWatcherWithContext
	selector string
	trim     func(client.Object) client.Object
}

// newListWatch returns a listWatch for the objects of one name, or for all if that is "".
func newListWatch(all toolscache.ListerWatcher, name string, trim func(client.Object) client.Object) listWatch {
	f := listWatch{all: toolscache.ToListerWatcherWithContext(all), trim: trim}
	if name != "" {
		f.selector = fields.OneTermEqualSelector(nameField, name).String()
	}
	return f
}

// list returns one page, trimmed. It serves where the API server cannot stream a cache's first
// contents, and keeps the process from starting with all objects whole.
func (f listWatch) list(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
	opts.FieldSelector = f.selector
	// With a version, the server ignores the limit if that is "0", and otherwise lists exactly that old state. The latest
	// one is always new enough. A list with no limit keeps its version, so that the server's own cache can answer it.
	if opts.Limit > 0 {
		opts.ResourceVersion, opts.ResourceVersionMatch = "", ""
	}
	page, err := f.all.ListWithContext(ctx, opts)
	if err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(page)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		if object, ok := item.(client.Object); ok {
			items[i] = f.trim(object)
		}
	}
	return page, meta.SetList(page, items)
}

func (f listWatch) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	opts.FieldSelector = f.selector
	return f.all.WatchWithContext(ctx, opts)
}

// A watchEvent is a step in the life of a listWatch's watch.
type watchEvent int

const (
	watchOpened watchEvent = iota
	// watchTimedOut is how each watch ends, after 5 to 10 min, if nothing goes wrong.
	watchTimedOut
	watchInterrupted
	// watchFailed says that a watch could not be opened.
	watchFailed
	// relisted says that the listWatch begins again from the API server's present state.
	relisted
)

// A reportingListWatch reports what becomes of a listWatch's watches, which client-go resumes in silence.
type reportingListWatch struct {
	listWatch
	now    func() instant
	report func(watchEvent)
}

func (f reportingListWatch) list(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
	f.report(relisted)
	return f.listWatch.list(ctx, opts)
}

func (f reportingListWatch) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	if ptr.Deref(opts.SendInitialEvents, false) {
		f.report(relisted)
	}
	sent := f.now()
	opened, err := f.listWatch.watch(ctx, opts)
	if err != nil {
		// Without the permission, client-go lists again and again, which leaves nothing to verify.
		// And a server that sheds load has lost nothing, and needs no more lists.
		if !apierrors.IsForbidden(err) && !apierrors.IsTooManyRequests(err) && ctx.Err() == nil {
			f.report(watchFailed)
		}
		return nil, err
	}
	f.report(watchOpened)
	timeout := time.Duration(ptr.Deref(opts.TimeoutSeconds, 0)) * time.Second
	return reportingWatch{Interface: opened, stopped: sync.OnceFunc(func() {
		switch {
		case ctx.Err() != nil:
		case timeout > 0 && (f.now().since(sent)-timeout).Abs() < timeoutSlack:
			f.report(watchTimedOut)
		default:
			f.report(watchInterrupted)
		}
	})}, nil
}

// A reportingWatch relies on client-go, which stops each watch as soon as it has ended.
type reportingWatch struct {
	watch.Interface
	stopped func()
}

func (w reportingWatch) Stop() {
	w.stopped()
	w.Interface.Stop()
}
