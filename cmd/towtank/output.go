package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/reports"
)

const standardOutput = "-"

// An output is a report, or a command's own output such as a trace or a patch, and where it goes.
type output struct {
	format reports.Format // Empty unless it is a report.
	path   string         // Empty for standard error.
	writer *bufio.Writer
	file   *os.File
}

type outputs []*output

func addReportFlag(flags *pflag.FlagSet, requested *[]string) {
	flags.StringArrayVar(requested, "report", nil, "write a report, as `FORMAT=FILE`: text, json, junit or html; FILE - is standard output")
}

// planOutputs adds a text report on standard output, or on standard error if
// another output goes to standard output. It skips the command's own outputs that have no path.
func planOutputs(requested []string, own ...*output) (outputs, error) {
	var all outputs
	for _, request := range requested {
		format, path, _ := strings.Cut(request, "=")
		if !slices.Contains(reports.Formats(), reports.Format(format)) {
			return nil, fmt.Errorf("--report %s: there is no format %q; choose from %v", request, format, reports.Formats())
		}
		if path == "" {
			return nil, fmt.Errorf("--report %s: name a file too, as in %s=report.out, or %[2]s=- for standard output", request, format)
		}
		all = append(all, &output{format: reports.Format(format), path: filepath.Clean(path)})
	}
	for _, o := range own {
		if o.path != "" {
			o.path = filepath.Clean(o.path)
			all = append(all, o)
		}
	}
	taken := map[string]*output{}
	for _, o := range all {
		if taken[o.path] != nil {
			return nil, fmt.Errorf("two outputs would go to %q; give each its own file", o.path)
		}
		taken[o.path] = o
	}
	if o := taken[standardOutput]; o == nil {
		all = append(all, &output{format: reports.Text, path: standardOutput})
	} else if o.format != reports.Text {
		all = append(all, &output{format: reports.Text})
	}
	return all, nil
}

func (all outputs) open(stdout, stderr io.Writer, inputs []string) error {
	for _, o := range all {
		if slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, o.path) }) {
			return fmt.Errorf("%s is part of the input, and would be overwritten; write the output elsewhere", o.path)
		}
	}
	for _, o := range all {
		switch o.path {
		case standardOutput:
			o.writer = bufio.NewWriter(stdout)
		case "":
			o.writer = bufio.NewWriter(stderr)
		default:
			var err error
			if err = os.MkdirAll(filepath.Dir(o.path), 0o777); err == nil {
				o.file, err = os.Create(o.path)
			}
			if err != nil {
				return fmt.Errorf("cannot write %s: %w", o.path, err)
			}
			o.writer = bufio.NewWriter(o.file)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

func (all outputs) traceWriter() io.Writer {
	if i := slices.IndexFunc(all, func(o *output) bool { return o.format == "" }); i >= 0 {
		return all[i].writer
	}
	return nil
}

// wantTimelines reports whether any report can show timelines.
func (all outputs) wantTimelines() bool {
	return slices.ContainsFunc(all, func(o *output) bool { return o.format == reports.HTML })
}

func (all outputs) write(report reports.Report) error {
	var problems []error
	for _, o := range all {
		if o.format != "" {
			problems = append(problems, report.Write(o.writer, o.format))
		}
		// In order, so that a terminal shows the trace before the verdict.
		problems = append(problems, o.writer.Flush())
		o.writer = nil
	}
	return errors.Join(problems...)
}

func (all outputs) close() error {
	var problems []error
	for _, o := range all {
		if o.writer != nil {
			problems = append(problems, o.writer.Flush())
		}
		if o.file != nil {
			problems = append(problems, o.file.Close())
		}
	}
	return errors.Join(problems...)
}
