package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
)

// resultFlags say where the reports and findings of `towtank chaos` go. A finding is one
// cause of failure, with a small scenario that reproduces it.
type resultFlags struct {
	reports []string
	out     string
	quiet   bool
}

func (f *resultFlags) addFlags(flags *pflag.FlagSet) {
	addReportFlag(flags, &f.reports)
	flags.StringVar(&f.out, "out", "towtank-failures", "write the shrunk scenarios into `DIR`, which is made if there are any")
	flags.BoolVar(&f.quiet, "quiet", false, "print nothing but errors to standard error")
}

func (f resultFlags) plan() (outputs, error) {
	if info, err := os.Stat(f.out); err == nil && !info.IsDir() || errors.Is(err, syscall.ENOTDIR) || f.out == "" {
		return nil, fmt.Errorf("--out must name a folder, which %q is not", f.out)
	}
	return planOutputs(f.reports)
}

func (f resultFlags) open(cmd *cobra.Command, all outputs, inputs []string) error {
	stderr := cmd.ErrOrStderr()
	if f.quiet {
		stderr = io.Discard
	}
	if err := all.open(cmd.OutOrStdout(), stderr, inputs); err != nil {
		return errors.Join(err, all.close())
	}
	return nil
}

// deliver writes the reports even if the findings cannot be saved, as the JSON report holds the findings too.
func (f resultFlags) deliver(all outputs, report reports.Report) error {
	var problems []error
	if report.Out = f.out; report.Chaos != nil {
		for i := range report.Chaos.Findings {
			problems = append(problems, f.save(&report.Chaos.Findings[i]))
		}
	}
	if err := errors.Join(append(problems, all.write(report), all.close())...); err != nil {
		return err
	}
	if !report.Passed {
		return failed{} // The report already gives the cause.
	}
	return nil
}

// save writes a finding's scenario. It overwrites the file of an earlier finding with the same cause.
func (f resultFlags) save(finding *scenarios.Finding) error {
	// A report that is read back may name any path.
	path := filepath.Join(f.out, filepath.Base(finding.File))
	err := os.MkdirAll(f.out, 0o777)
	if err == nil {
		err = os.WriteFile(path, []byte(finding.Scenario), 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot write the shrunk scenario: %w; choose another --out", err)
	}
	return nil
}
