package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/examples"
	"fleetdiff/internal/git"
)

const demoHint = `
That was the reclass example, which needs only git. Where their tools are installed, "fleetdiff demo puppet"
and "fleetdiff demo salt" also show what restarts, and "fleetdiff demo terraform" what is destroyed.`

func newDemoCommand() *cobra.Command {
	var out output
	var keep string
	flags := revisionFlags{base: "main", head: "change"}
	var names []string
	for _, example := range examples.All {
		names = append(names, example.Name)
	}
	cmd := &cobra.Command{
		Use:   "demo [" + strings.Join(names, "|") + "]",
		Short: "Run the whole job on a built-in example",
		Long: `Makes a git repository with a small fleet and a change to it, and shows what merging
that change would do. The default, reclass, needs only git; the others run their own tool.
The exit status is 0 even if the gate would block the change.`,
		Example: `  fleetdiff demo
  fleetdiff demo puppet               # restarts, and an effect on another host
  fleetdiff demo --format markdown    # the comment that the bot would post
  fleetdiff demo --keep shop          # keep the repository, to try other commands in`,
		Args: cobra.MaximumNArgs(1), ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen := 0
			if len(args) > 0 {
				chosen = slices.Index(names, args[0])
			}
			if chosen < 0 {
				return fmt.Errorf("there is no example %q; use one of %s", args[0], strings.Join(names, ", "))
			}
			scratch, err := os.MkdirTemp("", "fleetdiff-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(scratch)
			flags.repo, flags.cacheDir = cmp.Or(keep, filepath.Join(scratch, "repo")), filepath.Join(scratch, "cache")
			if err := makeDemoRepository(cmd.Context(), flags.repo, examples.All[chosen]); err != nil {
				return fmt.Errorf("making the example repository: %w", err)
			}
			if err = runDemo(cmd, &flags, &out); err == nil && len(args) == 0 && out.format == "terminal" {
				cmd.PrintErrln(demoHint)
			}
			return err
		},
	}
	out.addFlags(cmd)
	cmd.Flags().StringVar(&keep, "keep", "", "make the repository in this new `folder`, and keep it")
	cmd.Flags().BoolVar(&flags.grants.NoSandbox, "no-sandbox", false, "run the example's code unconfined")
	return cmd
}

// runDemo is runDiff, but a block is what some examples are there to show. It fails if one could not be checked.
func runDemo(cmd *cobra.Command, flags *revisionFlags, out *output) error {
	return flags.withJobs(cmd.Context(), func(jobs []*diffing.Job) error {
		result, err := out.runFleets(cmd, jobs, engines...)
		if err != nil {
			return err
		}
		if err := out.emit(cmd, result); err != nil && !errors.Is(err, errBlocked) {
			return err
		}
		unseen := func(t report.Target) bool { return t.State == report.Unchecked || t.State == report.Failing }
		if len(result.Errors) > 0 || slices.ContainsFunc(result.Targets, unseen) {
			return errors.New("the example could not be evaluated here; the report says why")
		}
		return nil
	})
}

// A fixed identity and clock give the same commits, and so the same output, every time.
var demoEnvironment = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=fleetdiff", "GIT_AUTHOR_EMAIL=", "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z",
	"GIT_COMMITTER_NAME=fleetdiff", "GIT_COMMITTER_EMAIL=", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z",
}

func makeDemoRepository(ctx context.Context, dir string, example examples.Example) error {
	err := os.Mkdir(dir, 0o755)
	runGit := func(args ...string) {
		if err == nil {
			_, err = git.Run(ctx, dir, demoEnvironment, args...)
		}
	}
	commit := func(folder, message string) {
		if err == nil {
			err = copyExample(dir, folder)
		}
		runGit("add", "--all")
		runGit("commit", "--quiet", "-m", message)
	}
	runGit("init", "--quiet", "--initial-branch=main")
	commit(example.Base, "Describe the fleet")
	runGit("checkout", "--quiet", "-b", "change")
	commit(example.Change, example.Subject)
	runGit("checkout", "--quiet", "main")
	return err
}

func copyExample(dir, folder string) error {
	files := map[string][]byte{}
	err := fs.WalkDir(examples.Files, folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(name, folder+"/")], err = examples.Files.ReadFile(name)
		}
		return err
	})
	if err != nil {
		return err
	}
	return writeInto(dir, files)
}
