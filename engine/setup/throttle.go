package setup

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/cloud/sts"
)

// minRate keeps a token bucket's refill time within what a duration can hold.
const minRate = 0.001

var throttleSyntax = regexp.MustCompile(`^([^:]+):(.*)=([^:=]+):(\d+)$`)

type throttleFlag []cloud.Rule

func (f *throttleFlag) Type() string { return "rules" }

func (f *throttleFlag) String() string {
	rules := make([]string, len(*f))
	for i, r := range *f {
		rules[i] = r.String()
	}
	return strings.Join(rules, ",")
}

func (f *throttleFlag) Set(value string) error {
	for text := range strings.SplitSeq(value, ",") {
		rule, err := parseRule(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("rule %q: %w", text, err)
		}
		*f = append(*f, rule)
	}
	return nil
}

func parseRule(text string) (rule cloud.Rule, err error) {
	parts := throttleSyntax.FindStringSubmatch(text)
	if parts == nil {
		return rule, fmt.Errorf("write SERVICE:REGEX=RATE:BURST, such as %s:^Describe=10:40", elbv2.API)
	}
	switch parts[1] { // The SDK's service ids are accepted too.
	case string(elbv2.API), "Elastic Load Balancing v2":
		rule.API = elbv2.API
	case string(ec2.API), "EC2":
		rule.API = ec2.API
	case string(lattice.API), "VPC Lattice":
		rule.API = lattice.API
	case string(lattice.TaggingAPI), string(lattice.CertificateAPI), string(compute.API), string(sts.API):
		rule.API = cloud.API(parts[1])
	default:
		return rule, fmt.Errorf("unknown service %q; use %s, %s, %s, %s, %s, %s or %s",
			parts[1], elbv2.API, ec2.API, sts.API, lattice.API, lattice.TaggingAPI, lattice.CertificateAPI, compute.API)
	}
	if rule.Methods, err = regexp.Compile(parts[2]); err != nil {
		return rule, err
	}
	if rule.PerSecond, err = strconv.ParseFloat(parts[3], 64); err != nil || !(rule.PerSecond >= minRate) {
		return rule, fmt.Errorf("the rate must be a number of requests per second, at least %g", minRate)
	}
	burst, err := strconv.ParseUint(parts[4], 10, 16)
	if err != nil || burst == 0 {
		return rule, fmt.Errorf("the burst must be from 1 to %d", 1<<16-1)
	}
	rule.Burst = int(burst)
	return rule, nil
}
