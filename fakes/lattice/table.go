package lattice

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/towtank/towtank/fakes/sim"
)

// A table keeps the history of each resource of one kind. A stored value is never changed, only replaced.
type table[T any] struct {
	fake *Fake
	// kind is the word for it in an ARN, and prefix begins its ids.
	kind, prefix string
	rows         map[string]*row[T]
	// children holds the ids ever made under each parent's ARN, oldest first.
	children map[string][]string
}

type row[T any] struct {
	sim.History[T]
	arn string
}

func newTable[T any](f *Fake, kind, prefix string) table[T] {
	return table[T]{fake: f, kind: kind, prefix: prefix, rows: map[string]*row[T]{}, children: map[string][]string{}}
}

// add names a new resource, under a parent's ARN unless that is "". The caller must then store its value with put.
func (t table[T]) add(parent string, tags map[string]string) (id, arn *string, created *time.Time) {
	f := t.fake
	f.serial++
	id, arn = new(fmt.Sprintf("%s-%017x", t.prefix, f.serial)), new(parent+"/")
	if parent == "" {
		*arn = fmt.Sprintf("arn:aws:vpc-lattice:%s:%s:", f.Region, f.Account)
	}
	*arn += t.kind + "/" + *id
	t.rows[*id], t.children[parent] = &row[T]{arn: *arn}, append(t.children[parent], *id)
	f.tags[*arn] = &sim.History[map[string]string]{}
	f.tags[*arn].Set(f.present(), maps.Clone(tags))
	return id, arn, new(f.kernel.Now().Truncate(time.Second))
}

// put stores a value. state is what the trace says of it.
func (t table[T]) put(id *string, value T, state string) { t.putAs(Write{}, id, value, state) }

// putAs is put, with extra fields for the [Write] that observers get.
func (t table[T]) putAs(change Write, id *string, value T, state string) {
	r := t.rows[*id]
	_, existed := r.At(t.fake.present())
	if change.ARN = r.arn; existed {
		t.fake.notify(change)
	}
	if r.Set(t.fake.present(), value); !existed {
		t.fake.notify(Write{ARN: r.arn, Created: true})
	}
	t.fake.changed("%s %s", *id, state)
}

func (t table[T]) remove(id *string) { t.removeAs(Write{}, id) }

// removeAs is remove, with extra fields for the [Write] that observers get.
func (t table[T]) removeAs(change Write, id *string) {
	if _, err := t.now(id); err == nil {
		change.ARN = t.rows[*id].arn
		change.Deleted = true
		t.fake.notify(change)
		t.rows[*id].Delete(t.fake.present())
		t.fake.tags[t.rows[*id].arn].Delete(t.fake.present())
		t.fake.changed("%s is deleted", *id)
	}
}

// find returns a resource as it was at a time, by id or ARN.
func (t table[T]) find(at time.Duration, identifier *string) (value T, err error) {
	text := aws.ToString(identifier)
	id := path.Base(text)
	if !strings.HasPrefix(id, t.prefix+"-") || id != text && !strings.HasPrefix(text, "arn:") {
		return value, invalid("%q is not the id or the ARN of a %s", text, t.kind)
	}
	if r := t.rows[id]; r != nil && (text == id || text == r.arn) {
		if value, exists := r.At(at); exists {
			return value, nil
		}
	}
	return value, notFound(t.kind, text)
}

func (t table[T]) now(identifier *string) (T, error) { return t.find(t.fake.present(), identifier) }

// findUnder is find for a resource that must be a child of the parent ARN.
func (t table[T]) findUnder(at time.Duration, parent string, identifier *string) (T, error) {
	value, err := t.find(at, identifier)
	if err == nil && !strings.HasPrefix(t.rows[path.Base(*identifier)].arn, parent+"/") {
		err = notFound(t.kind, *identifier)
	}
	return value, err
}

// list returns a parent's children, oldest first.
func (t table[T]) list(at time.Duration, parent string) (all []T) {
	for _, id := range t.children[parent] {
		if value, exists := t.rows[id].At(at); exists {
			all = append(all, value)
		}
	}
	return all
}

// where lists the present resources that have no parent, and pass a test.
func (t table[T]) where(test func(T) bool) []T {
	return slices.DeleteFunc(t.list(t.fake.present(), ""), func(value T) bool { return !test(value) })
}

// checkQuota refuses one more resource under a parent that has reached its quota.
func (t table[T]) checkQuota(parent string, quota int) error {
	if len(t.list(t.fake.present(), parent)) >= quota {
		return overQuota(t.kind, quota)
	}
	return nil
}

var nameSyntax = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

func (t table[T]) checkName(name *string, longest int) error {
	text := aws.ToString(name)
	if len(text) < 3 || len(text) > longest || !nameSyntax.MatchString(text) || strings.HasPrefix(text, t.prefix+"-") {
		return invalid("The name %q must have 3 to %d lower-case letters, digits and single inner hyphens, and not begin with %s-", text, longest, t.prefix)
	}
	return nil
}
