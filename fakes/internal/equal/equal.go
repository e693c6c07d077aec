// Package equal compares Kubernetes values as the API server would store them.
package equal

import (
	"bytes"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
)

type message interface{ Marshal() ([]byte, error) }

// Values reports whether two pointers of one type point to equal values. For
// built-in types it compares the generated encodings, which is much faster
// than reflection.
func Values(a, b any) bool {
	// Another type may have Marshal only through a field that it embeds.
	if first, ok := a.(message); ok && strings.HasPrefix(reflect.TypeOf(a).Elem().PkgPath(), "k8s.io/") {
		x, errX := first.Marshal()
		y, errY := b.(message).Marshal()
		if errX == nil && errY == nil {
			return bytes.Equal(x, y)
		}
	}
	return equality.Semantic.DeepEqual(a, b)
}
