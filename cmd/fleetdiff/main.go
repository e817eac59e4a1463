// Command fleetdiff shows what a change to Puppet, Terraform, Salt or reclass
// code does to a fleet, on the command line or as a bot for GitLab and Gerrit.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"fleetdiff/internal/memory"
)

// version is set by the release build.
var version string

// Exit statuses.
const (
	exitBlocked     = 1
	exitCouldNotRun = 2
)

// errBlocked ends a command with exitBlocked. The command has already said why.
var errBlocked = errors.New("blocked")

func main() { os.Exit(run()) }

func run() int {
	memory.Tune()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	err := newRootCommand().ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errBlocked):
		return exitBlocked
	}
	fmt.Fprintln(os.Stderr, "fleetdiff:", err)
	return exitCouldNotRun
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "fleetdiff",
		Short: "Show which hosts a change affects, how much, and whether it may merge",
		Long: `fleetdiff shows what a change to Puppet, Terraform, Salt or reclass code does to
a fleet: which hosts change, how much, exactly what, and whether that may merge.
It never applies anything.

Exit status: 0 may merge, 1 blocked by the gate, 2 could not run.`,
		Example: `  fleetdiff demo                          # a built-in example
  fleetdiff diff                          # the working tree against the main branch
  fleetdiff diff --base main --head topic --format markdown
  fleetdiff serve                         # the bot for GitLab and Gerrit`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newDemoCommand(), newInitCommand(), newCheckCommand(),
		newDiffCommand(), newExplainCommand(), newRenderCommand(), newReplayCommand(), newPendingCommand(),
		newCompareCommand(), newReportCommand(),
		newCICommand(), newWaitCommand(), newServeCommand(), newWorkerCommand(),
	)
	addCompletions(root)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return version
}
