package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/towtank/towtank/backends/aws"
	"github.com/towtank/towtank/engine/setup"
)

// awsControllers describes the enabled controllers that call AWS.
func (f controllerFlags) awsControllers() []setup.Description {
	return slices.DeleteFunc(f.settings.Running(), func(c setup.Description) bool { return c.API == "" || callsGoogle(c) })
}

// probeAWS makes one read for each controller, as each has an IAM policy of its own.
func (f controllerFlags) probeAWS(ctx context.Context, account *aws.Account) error {
	for _, c := range f.awsControllers() {
		if err := account.Probe(ctx, c.API); err != nil {
			return err
		}
	}
	return nil
}

// connectAWS adds AWS's clients, and the VPC and the account unless they were given.
func (f controllerFlags) connectAWS(ctx context.Context, w *wiring) error {
	account, err := aws.Connect(ctx, f.aws)
	if err != nil {
		return err
	}
	outage := f.probeAWS(ctx, account)
	if errors.Is(outage, aws.ErrRefused) {
		return outage
	}
	vpcNeed, accountNeed := setup.Unused, setup.Unused
	for _, c := range f.awsControllers() {
		vpcNeed = max(vpcNeed, c.VPC)
		accountNeed = max(accountNeed, c.Account)
	}
	s := &w.settings
	s.VPCID, err = account.FindVPC(ctx, s.VPCID, f.aws.VPCTags)
	if err != nil && (!aws.IsOutage(err) || s.VPCID == "" && vpcNeed == setup.Required) {
		return err
	}
	w.noteOutage("AWS", cmp.Or(outage, err))
	if s.AccountID == "" && accountNeed != setup.Unused {
		s.AccountID, err = account.ID(ctx)
		if err != nil && accountNeed == setup.Required {
			return err
		}
	}
	w.ports = setup.Ports{
		ELBv2: account.ELBv2, EC2: account.EC2, STS: account.STS,
		Lattice: account.Lattice, TagIndex: account.Tagging, Certificates: account.ACM,
	}
	w.facts = append(w.facts, "cluster", s.ClusterName, "region", account.Region)
	if accountNeed != setup.Unused {
		w.facts = append(w.facts, "account", cmp.Or(s.AccountID, "unknown"))
	}
	return nil
}
