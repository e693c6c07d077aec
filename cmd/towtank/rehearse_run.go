package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios/rehearsal"
)

func (f rehearseFlags) run(cmd *cobra.Command) error {
	opts, err := f.options(cmd)
	if err != nil {
		return err
	}
	patchFile, scenarioFile := &output{path: f.patch}, &output{}
	if isOneFile(f.scenarios) {
		scenarioFile.path = f.scenarios
	}
	outputs, err := planOutputs(f.reports, patchFile, scenarioFile)
	if err != nil {
		return err
	}
	opts.Timelines = outputs.wantTimelines()
	loaded, err := rehearsal.Load(opts)
	if err != nil {
		return err
	}
	destination, err := loaded.PatchDestination(patchFile.path)
	if err != nil {
		return err
	}
	if err := outputs.open(cmd.OutOrStdout(), cmd.ErrOrStderr(), loaded.Files); err != nil {
		return errors.Join(err, outputs.close())
	}
	collectRarely()
	outcome, err := loaded.Run(cmd.Context())
	if err != nil {
		return errors.Join(failed{"interrupted; no report was written"}, outputs.close())
	}
	report := reports.OfRehearsal(outcome)
	advice, err := writePatch(patchFile, destination, outcome)
	err = errors.Join(err, f.emit(scenarioFile, outcome.Scenarios, loaded.Files), outputs.write(report), outputs.close())
	cmd.PrintErr(advice)
	if err == nil && !report.Passed {
		return failed{} // The report already gives the cause.
	}
	return err
}

func isOneFile(path string) bool {
	return path == standardOutput || slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path))
}

// writePatch writes the patch, if it is wanted, and returns what the user has to do with it.
func writePatch(file *output, destination *rehearsal.PatchDestination, outcome rehearsal.Outcome) (advice string, err error) {
	if file.writer == nil {
		return "", nil
	}
	patch, err := destination.Layout(outcome)
	if err != nil {
		return "", fmt.Errorf("--emit-patch: %w", err)
	}
	if patch.ResourcesPath != "" {
		if err := os.WriteFile(patch.ResourcesPath, []byte(patch.Resources), 0o666); err != nil {
			return "", fmt.Errorf("--emit-patch: %w", err)
		}
	}
	for _, line := range patch.Advice {
		advice += reports.Printable(line) + "\n"
	}
	return advice, file.print([]string{patch.Text})
}

// print writes YAML documents, if the output is wanted.
func (o *output) print(documents []string) error {
	if o.writer == nil {
		return nil
	}
	_, err := o.writer.WriteString(strings.Join(documents, "---\n"))
	return err
}

// emit writes the scenarios of --emit-scenario: all to single, or each to a file of its own in a folder.
func (f rehearseFlags) emit(single *output, files []rehearsal.File, inputs []string) error {
	if f.scenarios == "" || isOneFile(f.scenarios) {
		var texts []string
		for _, file := range files {
			texts = append(texts, file.Text)
		}
		return single.print(texts)
	}
	if err := os.MkdirAll(f.scenarios, 0o777); err != nil {
		return fmt.Errorf("--emit-scenario: %w", err)
	}
	for _, file := range files {
		path := filepath.Join(f.scenarios, file.Name)
		if slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, path) }) {
			return fmt.Errorf("%s is part of the input, and would be overwritten; write the scenarios elsewhere", path)
		}
		if err := os.WriteFile(path, []byte(file.Text), 0o666); err != nil {
			return fmt.Errorf("--emit-scenario: %w", err)
		}
	}
	return nil
}
