// Package replay runs fleetdiff over a branch's history, to show what it would
// have said and cost, and to test its selection against evaluating everything.
package replay

import (
	"context"
	"syscall"
	"time"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/secrets"
)

// Options say how commits are replayed.
type Options struct {
	// Repo is the repository's folder.
	Repo    string
	Engines []engine.Finder
	// NewJob returns the job that judges a change.
	NewJob func(ctx context.Context, repo *git.Repo, change report.Change) (*diffing.Job, error)
	// Verify also evaluates every target of every commit.
	Verify bool
	// Done, if set, is called with each commit as it finishes.
	Done func(Commit)
}

// Run judges each commit against its parent. It fails only if ctx ends, since
// an old commit that cannot be run says nothing about the next.
func Run(ctx context.Context, commits []git.Commit, options Options) (*Result, error) {
	r := &replay{Options: options, redactor: secrets.NewRules(config.Secrets{}).NewRedactor()}
	defer r.verifier.close()
	result := &Result{Version: Version, Verified: options.Verify}
	for _, commit := range commits {
		row := r.commit(ctx, commit)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		result.Commits = append(result.Commits, row)
		if options.Done != nil {
			options.Done(row)
		}
	}
	result.Totals = total(result.Commits)
	return result, nil
}

type replay struct {
	Options
	redactor *secrets.Redactor
	verifier verifier
}

func (r *replay) commit(ctx context.Context, commit git.Commit) Commit {
	row := Commit{ID: commit.ID, Subject: r.redactor.Text(commit.Subject)}
	// What keeps the cache from being filled shows in the run itself.
	row.WarmCPU, _ = r.withJob(ctx, commit, func(job *diffing.Job) error { return r.warm(ctx, job) })

	var judged *report.Report
	var err error
	row.CPU, err = r.withJob(ctx, commit, func(job *diffing.Job) (err error) {
		judged, err = diffing.Run(ctx, job, r.Engines...)
		return err
	})
	if err != nil {
		row.Error = r.redactor.Text(err.Error())
		return row
	}
	row.count(judged)
	if !r.Verify {
		return row
	}
	row.VerifyCPU, err = r.withJob(ctx, commit, func(job *diffing.Job) (err error) {
		row.Missed, row.Unverified, err = r.verifier.verify(ctx, job, r.Engines, judged)
		return err
	})
	if err != nil {
		for _, target := range judged.Targets {
			row.Unverified = append(row.Unverified, target.Name)
		}
		row.Error = "verifying: " + r.redactor.Text(err.Error())
	}
	return row
}

// warm fills the cache from the commit's parent, as the bot does when a branch moves.
func (r *replay) warm(ctx context.Context, job *diffing.Job) error {
	job.Head, job.Selectors = job.Base, nil
	session, err := diffing.Open(ctx, job, r.Engines...)
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Warm(ctx)
}

// withJob returns the CPU time of a step. A process counts once it has ended,
// so each step opens the repository, with its git processes, for itself.
func (r *replay) withJob(ctx context.Context, commit git.Commit, step func(*diffing.Job) error) (cpu Seconds, _ error) {
	before := cpuTime()
	defer func() { cpu = seconds(cpuTime() - before) }()
	repo, err := git.Open(ctx, r.Repo)
	if err != nil {
		return 0, err
	}
	defer repo.Close()
	job, err := r.NewJob(ctx, repo, report.Change{Base: commit.Parent, Head: commit.ID})
	if err != nil {
		return 0, err
	}
	return 0, step(job)
}

// cpuTime is what this process and its finished children have used.
func cpuTime() (used time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for a wrong argument
		used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return used
}
