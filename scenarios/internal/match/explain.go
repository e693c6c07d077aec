package match

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// Differences says where a value departs from the pattern, such as
// `state is "initial"`. It is empty if the value matches.
func (p *Pattern) Differences(value any) []string {
	if p == nil {
		return nil
	}
	return p.differences(reflect.ValueOf(value), false, "")
}

func (p *Pattern) differences(v reflect.Value, omitted bool, path string) []string {
	if p.matches(v, omitted) {
		return nil
	}
	var found []string
	switch list := concrete(v); {
	case len(p.entries) > 0:
		for _, e := range p.entries {
			inner, omitted := e.of(concrete(v))
			found = append(found, e.pattern.differences(inner, omitted, strings.TrimPrefix(path+"."+e.key, "."))...)
		}
	case len(p.items) > 0 && list.Kind() == reflect.Slice && list.Len() > 0 && len(p.items[0].entries) > 0:
		for _, item := range p.items {
			found = append(found, item.nearest(list, path)...)
		}
	default:
		found = []string{path + " is " + show(v, omitted)}
	}
	return found
}

// nearest returns the differences of the list's item that is most like the pattern. The pattern's first key, such as a
// condition's type, identifies an item: a mismatch there counts for more than all the others.
func (p *Pattern) nearest(list reflect.Value, path string) (best []string) {
	bestScore := -1
	for i := range list.Len() {
		item := list.Index(i)
		at := path + "[" + strconv.Itoa(i) + "]"
		score := 0
		if len(p.entries) > 0 {
			if name, omitted := p.entries[0].of(concrete(item)); p.entries[0].pattern.matches(name, omitted) {
				name = concrete(name)
				if name.Kind() == reflect.String {
					at = path + "[" + name.String() + "]"
				}
			} else {
				score = len(p.entries)
			}
		}
		found := p.differences(item, false, at)
		score += len(found)
		if bestScore < 0 || score < bestScore {
			best = found
			bestScore = score
		}
	}
	return best
}

func show(v reflect.Value, omitted bool) string {
	switch inner := concrete(v); {
	case !inner.IsValid() || omitted && empty(v):
		return "absent"
	case inner.Kind() == reflect.String:
		return strconv.Quote(inner.String())
	case document.IsLeaf(inner.Type()) || inner.Type() == reflect.TypeFor[[]string]():
		pointer := reflect.New(inner.Type()) // Some types have String on their pointer receiver.
		pointer.Elem().Set(inner)
		if text, ok := pointer.Interface().(fmt.Stringer); ok {
			return text.String()
		}
		return fmt.Sprint(inner.Interface())
	case inner.Kind() == reflect.Slice:
		return fmt.Sprintf("a list of %d", inner.Len())
	default:
		return "present"
	}
}
