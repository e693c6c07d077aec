// Package equal compares Kubernetes values as the API server would store them.
package equal

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
)

type message interface {
	Size() int
	MarshalToSizedBuffer([]byte) (int, error)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Values reports whether two pointers of one type point to equal values. For
// built-in types it compares the generated encodings, which is much faster
// than reflection.
func Values(a, b any) bool {
	// Another type may have these methods only through a field that it embeds.
	if first, ok := a.(message); ok && strings.HasPrefix(reflect.TypeOf(a).Elem().PkgPath(), "k8s.io/") {
		second, size := b.(message), first.Size()
		if second.Size() != size {
			return false
		}
		buffer := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		*buffer = slices.Grow(*buffer, 2*size)
		x, y := (*buffer)[:size], (*buffer)[size:2*size]
		_, errX := first.MarshalToSizedBuffer(x)
		_, errY := second.MarshalToSizedBuffer(y)
		if errX == nil && errY == nil {
			return bytes.Equal(x, y)
		}
	}
	return equality.Semantic.DeepEqual(a, b)
}
