package targetgroup

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// A shelf has the room into which one pass reads its pods. A cache fills in a struct of
// over a kilobyte for each, which would otherwise be most of the controller's garbage.
type shelf struct {
	pods []*corev1.Pod
	used int
}

//nolint:gochecknoglobals // What it holds is blank, so no pass can tell of another.
var shelves = sync.Pool{New: func() any { return &shelf{} }}

func borrowShelf() *shelf { return shelves.Get().(*shelf) }

// blank returns an empty pod, which must not be kept beyond giveBack. A nil shelf allocates it.
func (s *shelf) blank() *corev1.Pod {
	if s == nil {
		return &corev1.Pod{}
	}
	if s.used == len(s.pods) {
		s.pods = append(s.pods, &corev1.Pod{})
	}
	s.used++
	return s.pods[s.used-1]
}

func (s *shelf) giveBack() {
	for _, pod := range s.pods[:s.used] {
		*pod = corev1.Pod{}
	}
	s.used = 0
	shelves.Put(s)
}
