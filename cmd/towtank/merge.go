package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/towtank/towtank/reports"
)

func newMergeCommand() *cobra.Command {
	var f resultFlags
	cmd := &cobra.Command{
		Use:   "merge REPORT...",
		Short: "Join the JSON reports of a campaign's shards",
		Long: "Join the JSON reports of all the shards of one campaign into what it gives unsharded,\n" +
			"shrunk scenarios included. Reports of `towtank run`, or of `towtank rehearse`, can be joined too.",
		Example: "  towtank merge shard-*.json --report json=all.json",
		RunE: func(cmd *cobra.Command, paths []string) error {
			outputs, err := f.plan()
			if err != nil {
				return err
			}
			merged, err := mergeFiles(paths)
			if err != nil {
				return err
			}
			if err := f.open(cmd, outputs, paths); err != nil {
				return err
			}
			return f.deliver(outputs, merged)
		},
	}
	f.addFlags(cmd.Flags())
	return cmd
}

func mergeFiles(paths []string) (reports.Report, error) {
	if len(paths) == 0 {
		return reports.Report{}, errors.New("name the reports to merge, as written by --report json=FILE")
	}
	all := make([]reports.Report, len(paths))
	for i, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return reports.Report{}, err
		}
		if all[i], err = reports.Read(bytes.NewReader(data)); err != nil {
			return reports.Report{}, fmt.Errorf("%s is %w", path, err)
		}
	}
	return reports.Merge(all)
}
