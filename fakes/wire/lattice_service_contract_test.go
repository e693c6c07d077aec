package wire_test

import (
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/lattice"
)

const missingService = "svc-0123456789abcdef0"

func beInvalid() OmegaMatcher   { return failWith("ValidationException") }
func beConflict() OmegaMatcher  { return failWith("ConflictException") }
func beNotFound() OmegaMatcher  { return failWith("ResourceNotFoundException") }
func beOverQuota() OmegaMatcher { return failWith("ServiceQuotaExceededException") }

func haveStatus(status string) OmegaMatcher { return HaveField("Status", BeEquivalentTo(status)) }

func serviceSpec(name string) *sdk.CreateServiceInput {
	return &sdk.CreateServiceInput{Name: &name, ClientToken: new(anyToken())}
}

// service returns the ARN of an active service.
func (m mesh) service(name string) *string {
	created := must(m.CreateService(ctx, serviceSpec(name)))
	m.wait(delay)
	return created.Arn
}

func (m mesh) getService(identifier *string) (*sdk.GetServiceOutput, error) {
	return m.GetService(ctx, &sdk.GetServiceInput{ServiceIdentifier: identifier})
}

func (m mesh) deleteService(identifier *string) (*sdk.DeleteServiceOutput, error) {
	return m.DeleteService(ctx, &sdk.DeleteServiceInput{ServiceIdentifier: identifier})
}

func serviceClauses() []meshClause {
	return []meshClause{
		{"a service is found by id and by ARN", func(m mesh) {
			created := must(m.CreateService(ctx, serviceSpec("web")))
			same := And(pointTo("Name", "web"), pointTo("Id", *created.Id), pointTo("Arn", *created.Arn))
			Expect(m.getService(created.Id)).To(same)
			Expect(m.getService(created.Arn)).To(same)
		}},
		{"a service has an id of 17 digits, a domain name and by default no auth", func(m mesh) {
			created := must(m.CreateService(ctx, serviceSpec("web")))
			Expect(*created.Id).To(MatchRegexp(`^svc-[0-9a-z]{17}$`))
			Expect(*created.Arn).To(MatchRegexp(`^arn:aws:vpc-lattice:us-west-2:\d{12}:service/%s$`, *created.Id))
			Expect(created).To(And(HaveField("AuthType", types.AuthTypeNone), HaveField("DnsEntry.DomainName", HaveValue(HavePrefix("web-")))))
		}},
		{"a missing service is not found", func(m mesh) {
			Expect(m.getService(new(missingService))).Error().To(beNotFound())
		}},
		{"a name is no identifier", func(m mesh) {
			Expect(m.getService(new("a-name-that-is-long-enough"))).Error().To(beInvalid())
		}},
		{"a service cannot be changed until it is active", func(m mesh) {
			created := must(m.CreateService(ctx, serviceSpec("web")))
			Expect(created).To(haveStatus("CREATE_IN_PROGRESS"))
			Expect(m.deleteService(created.Id)).Error().To(beConflict())
			Expect(m.CreateListener(ctx, listenerSpec(created.Id, "http", 80, answer(404)))).Error().To(beConflict())
			m.wait(delay)
			Expect(m.getService(created.Id)).To(haveStatus("ACTIVE"))
		}},
		{"a deleted service keeps its name until it is gone", func(m mesh) {
			arn := m.service("web")
			Expect(m.deleteService(arn)).To(haveStatus("DELETE_IN_PROGRESS"))
			Expect(m.CreateService(ctx, serviceSpec("web"))).Error().To(beConflict())
			m.wait(delay)
			Expect(m.getService(arn)).Error().To(beNotFound())
			Expect(m.service("web")).NotTo(Equal(arn))
		}},
		{"a service's name is unique", func(m mesh) {
			m.service("web")
			Expect(m.CreateService(ctx, serviceSpec("web"))).Error().To(beConflict())
		}},
		{"a service's name has 3 to 40 lower-case letters, digits and inner hyphens", func(m mesh) {
			for _, name := range []string{"ab", strings.Repeat("a", 41), "Web", "-web", "web-", "a--b", "a.b", "svc-web"} {
				Expect(m.CreateService(ctx, serviceSpec(name))).Error().To(beInvalid(), name)
			}
			Expect(m.CreateService(ctx, serviceSpec(strings.Repeat("a", 40)))).Error().NotTo(HaveOccurred())
		}},
		{"a token replays a create with equal parameters", func(m mesh) {
			in := serviceSpec("web")
			first := must(m.CreateService(ctx, in))
			Expect(m.CreateService(ctx, in)).To(pointTo("Arn", *first.Arn))
			Expect(m.ListServices(ctx, nil)).To(HaveField("Items", HaveLen(1)))
		}},
		{"a token is refused with other parameters, or past 64 characters", func(m mesh) {
			in := serviceSpec("web")
			must(m.CreateService(ctx, in))
			in.Name = new("other")
			Expect(m.CreateService(ctx, in)).Error().To(beConflict())
			in.ClientToken = new(strings.Repeat("t", 65))
			Expect(m.CreateService(ctx, in)).Error().To(beInvalid())
		}},
		{"a create that fails does not spend its token", func(m mesh) {
			in := serviceSpec("No")
			Expect(m.CreateService(ctx, in)).Error().To(beInvalid())
			in.Name = new("yes")
			Expect(m.CreateService(ctx, in)).To(pointTo("Name", "yes"))
		}},
		{"an update changes only what it is given", func(m mesh) {
			const certificate = "arn:aws:acm:us-west-2:111122223333:certificate/a"
			arn := m.service("web")
			must(m.UpdateService(ctx, &sdk.UpdateServiceInput{ServiceIdentifier: arn, CertificateArn: new(certificate)}))
			must(m.UpdateService(ctx, &sdk.UpdateServiceInput{ServiceIdentifier: arn, IdleTimeoutSeconds: new(int32(600))}))
			Expect(m.getService(arn)).To(And(pointTo("CertificateArn", certificate), pointTo("IdleTimeoutSeconds", 600)))
		}},
		{"a service's auth type is a known one, and its idle timeout 60 to 600 s", func(m mesh) {
			in := serviceSpec("other")
			in.AuthType = "BASIC"
			Expect(m.CreateService(ctx, in)).Error().To(beInvalid())
			Expect(m.UpdateService(ctx, &sdk.UpdateServiceInput{ServiceIdentifier: m.service("web"), IdleTimeoutSeconds: new(int32(59))})).Error().To(beInvalid())
		}},
		{"services come in pages", func(m mesh) {
			for _, name := range []string{"one", "two", "three"} {
				m.service(name)
			}
			first := must(m.ListServices(ctx, &sdk.ListServicesInput{MaxResults: new(int32(2))}))
			Expect(first.Items).To(HaveLen(2))
			second := must(m.ListServices(ctx, &sdk.ListServicesInput{NextToken: first.NextToken}))
			Expect(append(first.Items, second.Items...)).To(ConsistOf(pointTo("Name", "one"), pointTo("Name", "two"), pointTo("Name", "three")))
			Expect(second.NextToken).To(BeNil())
		}},
		{"a deletion between pages hides nothing else", func(m mesh) {
			m.service("one")
			m.service("two")
			first := must(m.ListServices(ctx, &sdk.ListServicesInput{MaxResults: new(int32(1))}))
			must(m.deleteService(first.Items[0].Id))
			m.wait(delay)
			Expect(m.ListServices(ctx, &sdk.ListServicesInput{NextToken: first.NextToken})).To(HaveField("Items", ConsistOf(pointTo("Name", "two"))))
		}},
		{"a page has 1 to 100 items, and needs a token that was issued", func(m mesh) {
			for _, in := range []*sdk.ListServicesInput{{MaxResults: new(int32(0))}, {MaxResults: new(int32(101))}, {NextToken: new("made-up")}} {
				Expect(m.ListServices(ctx, in)).Error().To(beInvalid())
			}
		}},
		{"an account has quotas of services, networks and groups", func(m mesh) {
			m.arrange(func(f *lattice.Fake) { f.Quotas.Services, f.Quotas.Networks, f.Quotas.TargetGroups = 1, 1, 1 })
			m.service("one")
			m.network("one")
			m.pool("one")
			Expect(m.CreateService(ctx, serviceSpec("two"))).Error().To(beOverQuota())
			Expect(m.CreateServiceNetwork(ctx, networkSpec("two"))).Error().To(beOverQuota())
			Expect(m.CreateTargetGroup(ctx, poolSpec("two"))).Error().To(beOverQuota())
		}},
	}
}
