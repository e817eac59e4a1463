package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"fleetdiff/bot/ci"
	"fleetdiff/diffing/mount"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/saved"
)

const defaultArtifacts = "fleetdiff-report"

type ciFlags struct {
	changeFlags
	out              output
	plans, basePlans []string
}

func newCICommand() *cobra.Command {
	var flags ciFlags
	cmd := &cobra.Command{
		Use:   "ci [PLAN...]",
		Short: "Do one run inside GitLab CI, Jenkins or Zuul",
		Long: `Learns the change from the job's variables, fetches what the clone lacks, diffs the
change and writes every format into --out. The exit status is the gate.

It also comments if FLEETDIFF_GITLAB_TOKEN is set, or for Gerrit FLEETDIFF_GERRIT_URL,
_USER and _PASSWORD. Given Terraform plans, it reads those and makes none of its own.`,
		Example: `  fleetdiff ci
  fleetdiff ci --no-sandbox --out reports/
  fleetdiff ci --plan plans/ --base-plan main-plans/`,
		RunE: flags.run,
	}
	flags.addFlags(cmd)
	flags.addLibraryFlag(cmd)
	flags.out.addFlags(cmd)
	flags.out.dir, cmd.Flag("out").DefValue = defaultArtifacts, defaultArtifacts
	cmd.Flags().StringArrayVar(&flags.plans, "plan", nil, "a plan of the change, as a `file`, ROOT=FILE or a folder")
	cmd.Flags().StringArrayVar(&flags.basePlans, "base-plan", nil,
		"a plan of the target branch, as a `file`, ROOT=FILE or a folder")
	return cmd
}

func (f *ciFlags) run(cmd *cobra.Command, plans []string) error {
	pipeline, err := ci.Detect(os.Getenv)
	if err != nil {
		return err
	}
	f.pipeline, f.plans = pipeline, append(f.plans, plans...)
	if f.out.dir != "" {
		f.out.options.ReportURL = pipeline.ArtifactURL(filepath.Join(f.out.dir, formats["html"]))
	}
	run := &ci.Run{Pipeline: pipeline, Dir: f.repo, ReportURL: f.out.options.ReportURL, Log: cmd.ErrOrStderr(),
		Diff: func(source mount.Change, change report.Change) (*report.Report, error) {
			return f.diff(cmd, source, change)
		}}
	report, failure := run.Do(cmd.Context())
	if pipeline.System == ci.GitLab && f.out.dir != "" {
		files, err := ci.Artifacts(report)
		if err := errors.Join(err, writeInto(f.out.dir, files)); err != nil {
			return err
		}
	}
	err = f.out.emit(cmd, report)
	run.SayHowToAccept(report.Verdict)
	if failure != nil && errors.Is(err, errBlocked) {
		return errors.New(report.Errors[0]) // which, unlike failure, has its secrets hidden
	}
	return err
}

func (f *ciFlags) diff(cmd *cobra.Command, source mount.Change, change report.Change) (*report.Report, error) {
	jobs, err := f.changeJobs(cmd.Context(), source, change, f.pipeline.Description)
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		job.Notes = append(job.Notes, f.pipeline.Notes...)
		job.RoutineNotes = append(job.RoutineNotes, f.pipeline.RoutineNotes...)
	}
	if len(f.plans)+len(f.basePlans) == 0 {
		return f.out.runFleets(cmd, jobs, engines...)
	}
	if len(f.usedBy) > 0 {
		return nil, errors.New("plans cannot be handed over with --used-by, which makes its own for each fleet")
	}
	handedOver, err := saved.Plans(cmd.Context(), f.plans, f.basePlans)
	if err != nil {
		return nil, err
	}
	job := jobs[0]
	job.RoutineNotes = append(job.RoutineNotes, "Terraform is judged by the plans that the job handed over.")
	return f.out.run(cmd, job, slices.Concat(enginesBut("terraform"), handedOver)...)
}
