package reconciler

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

// editAttempts bounds the writes of one edit. Workers that share a ConfigMap
// collide when many objects are deleted at once, as with a namespace.
const editAttempts = 16

// A ConfigMap stores what must outlast a restart.
// It is read from the API server, because a cache would hold every ConfigMap of the cluster.
//
// Each write is conditional on the version that was read.
// So a request that timed out and takes effect late cannot undo a newer one.
type ConfigMap struct {
	Env  engine.Env
	Name client.ObjectKey
}

// Read returns the stored object, or nil if there is none.
func (c ConfigMap) Read(ctx context.Context) (*corev1.ConfigMap, error) {
	return Find[corev1.ConfigMap](ctx, c.Env.Live, c.Name)
}

// Write replaces the data of the object that was read, which may be nil, and returns what is stored then.
// It sends nothing if the data is the same, and creates no empty ConfigMap.
func (c ConfigMap) Write(ctx context.Context, stored *corev1.ConfigMap, data map[string]string) (*corev1.ConfigMap, error) {
	if maps.Equal(DataOf(stored), data) {
		return stored, nil
	}
	var err error
	next := c.blank()
	if stored == nil {
		next.Data = data
		err = c.Env.Client.Create(ctx, next)
	} else {
		next = stored.DeepCopy()
		next.Data = data
		err = c.Env.Client.Update(ctx, next)
	}
	if err != nil {
		return nil, fmt.Errorf("writing ConfigMap %s: %w", c.Name, err)
	}
	return next, nil
}

// Merge is like [ConfigMap.Write], but patches only the entries that differ from what was read, and is not conditional.
// It suits entries that are independent of each other, as many workers can then write at once.
func (c ConfigMap) Merge(ctx context.Context, stored *corev1.ConfigMap, data map[string]string) error {
	if stored == nil {
		_, err := c.Write(ctx, nil, data)
		return err
	}
	next := stored.DeepCopy()
	next.Data = data
	if err := c.Env.Client.Patch(ctx, next, client.MergeFrom(stored)); err != nil {
		return fmt.Errorf("writing ConfigMap %s: %w", c.Name, err)
	}
	return nil
}

// Edit reads the data, changes it and writes it. It starts over if another writer came between.
func (c ConfigMap) Edit(ctx context.Context, change func(data map[string]string)) error {
	for attempt := 1; ; attempt++ {
		stored, err := c.Read(ctx)
		if err != nil {
			return err
		}
		data := DataOf(stored)
		change(data)
		_, err = c.Write(ctx, stored, data)
		if !IsStaleWrite(err) || attempt == editAttempts {
			return err
		}
	}
}

// Delete deletes the object that was read, which may be nil.
func (c ConfigMap) Delete(ctx context.Context, stored *corev1.ConfigMap) error {
	if stored == nil {
		return nil
	}
	err := c.Env.Client.Delete(ctx, c.blank(), client.Preconditions{UID: &stored.UID, ResourceVersion: &stored.ResourceVersion})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting ConfigMap %s: %w", c.Name, err)
	}
	return nil
}

func (c ConfigMap) blank() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.Name.Namespace, Name: c.Name.Name}}
}

// DataOf returns a copy of the data of a ConfigMap, which may be nil.
func DataOf(stored *corev1.ConfigMap) map[string]string {
	data := map[string]string{}
	if stored != nil {
		maps.Copy(data, stored.Data)
	}
	return data
}

// IsStaleWrite reports whether a write was refused because the object has been created or changed since it was read.
func IsStaleWrite(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}
