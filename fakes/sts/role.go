package sts

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

const minExternalID, maxExternalID = 2, 1224

var externalIDCharacters = regexp.MustCompile(`^[\w+=,.@:/-]*$`)

// A Role says who may assume it.
type Role struct {
	ARN string
	// ExternalID, if set, must come with the request.
	ExternalID string
	// Denied refuses every request. Sessions that have begun go on.
	Denied bool
}

func (r Role) trusts(externalID string) bool {
	return !r.Denied && (r.ExternalID == "" || r.ExternalID == externalID)
}

// PutRole sets who may assume a role.
func (f *Fake) PutRole(r Role) error {
	_, err := parseRole(r.ARN)
	if err == nil && r.ExternalID != "" {
		err = checkExternalID(r.ExternalID)
	}
	if err != nil {
		return fmt.Errorf("role %s: %w", r.ARN, err)
	}
	f.roles[r.ARN] = r
	f.changed("role %s: denied %t, external id %q", r.ARN, r.Denied, r.ExternalID)
	return nil
}

// DeleteRole undoes [Fake.PutRole], so that anyone may assume the role.
func (f *Fake) DeleteRole(roleARN string) {
	if _, exists := f.roles[roleARN]; exists {
		delete(f.roles, roleARN)
		f.changed("role %s trusts anyone", roleARN)
	}
}

// Roles lists the roles that were put, by ARN.
func (f *Fake) Roles() []Role {
	return slices.SortedFunc(maps.Values(f.roles), func(a, b Role) int { return strings.Compare(a.ARN, b.ARN) })
}

// Revision counts the changes to roles so far.
func (f *Fake) Revision() int64 { return f.revision }

func (f *Fake) changed(format string, args ...any) {
	f.revision++
	f.kernel.Tracef(api.Name, format, args...)
}

type session struct {
	account string
	expires time.Time
}

// Session returns the account of the role that an access key was issued for, and when the key expires.
func (f *Fake) Session(accessKey string) (account string, expires time.Time, known bool) {
	s, known := f.sessions[accessKey]
	return s.account, s.expires, known
}

func parseRole(text string) (arn.ARN, error) {
	role, err := arn.Parse(text)
	if err != nil || role.Service != "iam" || !strings.HasPrefix(role.Resource, "role/") {
		return role, awsfake.Error("ValidationError", fmt.Sprintf("'%s' is not the ARN of a role", text))
	}
	return role, nil
}

func checkExternalID(id string) error {
	if len(id) < minExternalID || len(id) > maxExternalID || !externalIDCharacters.MatchString(id) {
		return awsfake.Error("ValidationError", fmt.Sprintf("ExternalId must be %d to %d letters, digits and _+=,.@:/-", minExternalID, maxExternalID))
	}
	return nil
}
