package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/towtank/towtank/backends/aws"
	"github.com/towtank/towtank/engine/eni"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/targetgroup"
)

func (f controllerFlags) usesAWS() bool {
	return slices.ContainsFunc([]string{targetgroup.Name, lattice.Name, eni.Name}, f.runs)
}

// probeAWS makes one read for each controller, as each has a policy of its own.
func (f controllerFlags) probeAWS(ctx context.Context, account *aws.Account) error {
	probes := map[string]func(context.Context) error{targetgroup.Name: account.Probe, lattice.Name: account.ProbeLattice, eni.Name: account.ProbeEC2}
	for _, name := range f.settings.Controllers {
		if probe, onAWS := probes[name]; onAWS {
			if err := probe(ctx); err != nil {
				return err
			}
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
	s := &w.settings
	// Without the VPC, each target group's own is taken.
	s.TargetGroup.VPCID, err = account.FindVPC(ctx, s.TargetGroup.VPCID, f.aws.VPCTags)
	if err != nil && (!aws.IsOutage(err) || s.TargetGroup.VPCID == "" && (f.runs(eni.Name) || f.runs(lattice.Name))) {
		return err
	}
	w.noteOutage("AWS", cmp.Or(outage, err))
	if s.Lattice.AccountID == "" && (f.runs(lattice.Name) || f.runs(targetgroup.Name)) {
		// lattice tags with it. targetgroup can do without: roles in its own account then get a budget of their own.
		if s.Lattice.AccountID, err = account.ID(ctx); err != nil && f.runs(lattice.Name) {
			return err
		}
	}
	s.TargetGroup.AccountID = s.Lattice.AccountID
	p := &w.ports
	p.ELBv2, p.EC2, p.Lattice, p.TagIndex, p.Certificates = account.ELBv2, account.EC2, account.Lattice, account.Tagging, account.ACM
	p.SecurityGroups, p.STS = account.EC2, account.STS
	w.facts = append(w.facts, "cluster", s.ClusterName, "region", account.Region)
	if f.runs(lattice.Name) || f.runs(targetgroup.Name) {
		w.facts = append(w.facts, "account", cmp.Or(s.Lattice.AccountID, "unknown"))
	}
	return nil
}
