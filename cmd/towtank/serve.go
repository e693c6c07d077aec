package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towtank/towtank/backends/gcp"
	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
)

type serveFlags struct {
	listen string
	trace  bool
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve [SCENARIO]",
		Short: "Serve the fake cloud over HTTP, for any SDK or tool",
		Long: "Serve fake ELBv2, EC2, VPC Lattice, STS and Google Compute on one loopback port, on the wall clock,\n" +
			"starting from a scenario's records and faults. It first prints the environment that a client needs.",
		Example:           "  towtank serve draining --listen 127.0.0.1:4566\n  aws --endpoint-url http://127.0.0.1:4566 elbv2 describe-target-groups",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScenario,
		RunE:              f.serve,
	}
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:0", "listen on this loopback `ADDRESS`; port 0 picks a free one")
	cmd.Flags().BoolVar(&f.trace, "verbose", false, "print each request and each change to standard error")
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command, names []string) error {
	scenario, err := loadOne(names)
	if err != nil {
		return err
	}
	listener, err := listenOnLoopback(f.listen)
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // Serving has usually closed it.
	var trace io.Writer
	if f.trace {
		trace = cmd.ErrOrStderr()
	}
	cloud, err := scenarios.NewCloudServer(cmd.Context(), scenario, trace)
	if err != nil {
		return err
	}
	defer cloud.Close()

	// The AWS endpoint comes last, so a program that has read that line has all of the variables.
	endpoint := "http://" + listener.Addr().String()
	if _, err := fmt.Fprintln(cmd.OutOrStdout(), strings.Join([]string{
		"AWS_REGION=" + cloud.Region, "AWS_DEFAULT_REGION=" + cloud.Region,
		"AWS_ACCESS_KEY_ID=towtank", "AWS_SECRET_ACCESS_KEY=towtank", "AWS_EC2_METADATA_DISABLED=true",
		"TOWTANK_VPC_ID=" + cloud.VPC, "TOWTANK_PROJECT_ID=" + cloud.Project, gcp.EndpointVariable + "=" + endpoint,
		"AWS_ENDPOINT_URL=" + endpoint,
	}, "\n")); err != nil {
		return err
	}
	for _, note := range cloud.Notes {
		cmd.PrintErrln("towtank: note:", reports.Printable(note))
	}
	if err := cloud.Serve(cmd.Context(), listener); err != nil {
		return failed{err.Error()}
	}
	return nil
}

// loadOne returns nil for no name.
func loadOne(names []string) (*scenarios.Scenario, error) {
	loaded, err := scenarios.LoadAll(names)
	switch {
	case err != nil || len(loaded) == 0:
		return nil, err
	case len(loaded) > 1:
		return nil, fmt.Errorf("%s holds %d scenarios; name a file that holds one", names[0], len(loaded))
	default:
		return loaded[0], nil
	}
}

func listenOnLoopback(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--listen must be HOST:PORT, such as 127.0.0.1:4566; this is %q", address)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return nil, errors.New("--listen must be a loopback address, such as 127.0.0.1:4566, since the fakes check no credentials")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port with --listen", err)
	}
	return listener, nil
}
