// Command towtank replays scenarios against cloud-networking controllers, and
// runs those controllers in production.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/towtank/towtank/reports"
)

// Exit statuses.
const (
	exitPassed   = 0
	exitFailed   = 1
	exitBadInput = 2
)

// A failed error says that the command worked, and something that it ran did
// not. Every other error is bad input or usage.
type failed struct{ why string }

func (f failed) Error() string { return f.why }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "towtank",
		Short: "Replay rollouts and faults against cloud-networking controllers, in memory",
		Long: "towtank runs its controllers against in-memory fakes of Kubernetes, AWS and Google\n" +
			"Cloud, on a virtual clock. The same scenario and seed give the same result every\n" +
			"time. The same controllers also run in production.\n\n" +
			"Exit status: 0 passed, 1 something failed, 2 bad input or usage.",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.AddCommand(newRunCommand(), newChaosCommand(), newRehearseCommand(), newMergeCommand(), newServeCommand(), newControllerCommand(), newWaitForRulesCommand(), newListCommand(), newShowCommand(), newSchemaCommand(), newVersionCommand())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%s; see `%s --help`", explainFlagError(err), cmd.CommandPath())
	})
	root.InitDefaultCompletionCmd(args...)
	if completion, _, err := root.Find([]string{"completion"}); err == nil && completion != root {
		completion.Args = cobra.ArbitraryArgs
		completion.RunE = func(*cobra.Command, []string) error {
			return errors.New("completion takes a shell: bash, zsh, fish or powershell")
		}
	}
	root.SetArgs(args)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitPassed
	}
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			_, _ = fmt.Fprintln(stderr, "towtank:", reports.Printable(line)) // There is nowhere else to report.
		}
	}
	if _, ok := errors.AsType[failed](err); ok {
		return exitFailed
	}
	return exitBadInput
}

// explainFlagError says what a flag takes, where pflag would quote an error of package strconv.
func explainFlagError(err error) string {
	invalid, isInvalid := errors.AsType[*pflag.InvalidValueError](err)
	unparsed, isUnparsed := errors.AsType[*strconv.NumError](err)
	if !isInvalid || !isUnparsed {
		return err.Error()
	}
	takes := "a whole number that is not negative"
	if unparsed.Func == "ParseBool" {
		takes = "true or false"
	}
	return fmt.Sprintf("invalid argument %q for %q flag: it takes %s", invalid.GetValue(), "--"+invalid.GetFlag().Name, takes)
}
