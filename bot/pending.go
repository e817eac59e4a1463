package bot

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/reporters"
)

const (
	pendingRecords = "pending "
	pendingTitle   = "Terraform has pending changes on the default branch"
)

// A backlog is what a project's default branch had pending when it was last planned.
type backlog struct {
	Key     store.Key
	Planned time.Time
	// Page is the id of the report's page, which stays the same. It is empty for a project without Terraform.
	Page string
	// Since holds, for each root, when each of its pending edits was first seen.
	Since map[string]map[string]time.Time
	// Counts are by the kinds of the metric.
	Counts map[string]int
}

func pendingRecord(project store.Key) string {
	return fmt.Sprintf("%s%q %q", pendingRecords, project.Forge, project.Project)
}

// pendingJobs returns a job for each project whose turn has come.
// Of a glob, only those that have had a change are known.
func (b *Bot) pendingJobs(ctx context.Context, forgeName string, scopes []string) (jobs []store.Job, _ error) {
	if b.options.PendingEvery == 0 {
		return nil, nil
	}
	projects, err := b.store.Projects(ctx, forgeName)
	if err != nil {
		return nil, err
	}
	projects = append(projects, slices.DeleteFunc(slices.Clone(scopes), forge.IsGlob)...)
	for _, project := range slices.Compact(slices.Sorted(slices.Values(projects))) {
		key := projectKey(forgeName, project)
		var last backlog
		if err := b.store.Recall(ctx, pendingRecord(key), &last); err != nil {
			return nil, err
		}
		if b.allows(key) && time.Since(last.Planned) >= b.options.PendingEvery {
			jobs = append(jobs, store.Job{Task: pendingTask, Key: key, Queue: pendingQueue, Priority: background})
		}
	}
	return jobs, nil
}

// keepPending plans a project's default branch, and has its page, its metric and its issue say what is pending.
func (b *Bot) keepPending(ctx context.Context, attempt store.Attempt) error {
	known := backlog{Key: attempt.Key}
	record := pendingRecord(attempt.Key)
	if err := b.store.Recall(ctx, record, &known); err != nil {
		return err
	}
	if time.Since(known.Planned) < b.options.PendingEvery {
		// Polls queue the job again while it runs. And plans are too dear to repeat because the forge was down.
		if attempt.Number == 1 || known.Page == "" {
			return nil
		}
		return b.showPending(ctx, known)
	}
	result, err := b.planBranch(ctx, attempt.Key)
	_, refused := errors.AsType[refusal](err)
	known.Planned = time.Now()
	switch {
	case err == nil:
	case !refused && !errors.Is(err, forge.ErrGone) && attempt.Number < store.MaxAttempts:
		return err
	case known.Page == "": // nothing says that the project has Terraform
		if !errors.Is(err, diffing.ErrNothingToPlan) && !errors.Is(err, forge.ErrGone) {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("could not plan a default branch")
		}
		return b.store.Record(ctx, record, known)
	default:
		result = diffing.Unplanned(err)
	}
	known.update(result)
	if err := b.store.KeepPage(ctx, known.Page, result); err != nil {
		return err
	}
	if err := b.store.Record(ctx, record, known); err != nil {
		return err
	}
	return b.showPending(ctx, known)
}

// planBranch plans one root at a time, so as to leave the machine to the runs that people wait for.
func (b *Bot) planBranch(ctx context.Context, project store.Key) (*report.Report, error) {
	remote, err := b.options.Forges[project.Forge].Repository(ctx, project.Project, "")
	if err != nil {
		return nil, err
	}
	change := report.Change{BaseName: remote.DefaultBranch, FileURL: remote.FileURL}
	w := &workspace{bot: b, run: &store.Run{Key: project, Change: change}}
	defer w.close()
	within, cancel := context.WithTimeoutCause(ctx, b.options.RunTimeout, b.timedOut())
	defer cancel()
	if err := w.open(within); err != nil {
		return nil, err
	}
	job, err := w.branchJob(within)
	if job == nil {
		return nil, cmp.Or[error](err, refusal{diffing.ErrNothingToPlan})
	}
	job.Jobs = 1
	result, err := diffing.Pending(within, job, w.repo, b.options.Planner)
	if err != nil && ctx.Err() == nil {
		return nil, refusal{err}
	}
	return result, err
}

// update dates the report's pending edits. A root that could not be planned keeps the dates that it had.
func (known *backlog) update(result *report.Report) {
	known.Page = cmp.Or(known.Page, rand.Text())
	known.Counts = map[string]int{"destroy": 0, "change": 0, "unplanned": len(result.Errors)}
	if len(result.Errors) > 0 {
		return
	}
	before := known.Since
	known.Since = map[string]map[string]time.Time{}
	for _, target := range result.Targets {
		known.Since[target.Name] = map[string]time.Time{}
		known.Counts["change"] += target.Pending
		if target.State != report.Unchanged {
			maps.Copy(known.Since[target.Name], before[target.Name])
			known.Counts["unplanned"]++
		}
	}
	for i, edit := range result.Edits {
		if edit.Attribution != report.Pending {
			continue
		}
		var dates []time.Time
		for _, at := range edit.Resources {
			entry := pendingEntry(edit, at)
			dates = append(dates, cmp.Or(before[at.Target][entry], known.Planned))
			known.Since[at.Target][entry] = dates[len(dates)-1]
		}
		first := slices.MinFunc(append(dates, known.Planned), time.Time.Compare)
		result.Edits[i].Since = first.UTC().Format(time.DateOnly)
		if edit.Destroys {
			known.Counts["destroy"] += len(edit.Resources)
			known.Counts["change"] -= len(edit.Resources)
		}
	}
}

// pendingEntry leaves the values out, so that an edit keeps its date while the code moves on.
func pendingEntry(edit report.Edit, at report.Location) string {
	parts := []string{string(edit.Action), at.Address}
	if edit.Action == report.Update && len(edit.Fields) > 0 {
		parts = append(parts, edit.Fields[0].Path)
	}
	return strings.Join(parts, " ")
}

func (b *Bot) showPending(ctx context.Context, known backlog) error {
	result, err := b.store.Report(ctx, known.Page)
	if err != nil {
		return err
	}
	var options reporters.Options
	if b.options.PublicURL != "" {
		options.ReportURL = b.reportURL(known.Page)
	}
	log := zerolog.Ctx(ctx).Info().Str("summary", reporters.Headline(result))
	keeper := b.options.IssueKeepers[known.Key.Forge]
	if keeper == nil { // nothing else would tell the page's address
		log.Str("page", b.reportURL(known.Page)).Msg("planned a default branch")
		return nil
	}
	log.Msg("planned a default branch")
	err = keeper.KeepIssue(ctx, known.Key.Project,
		forge.Issue{Title: pendingTitle, Body: reporters.Markdown(result, options), Open: !result.Verdict.Pass})
	if forge.OnlyRefused(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the forge refused the issue, which is left to the next plan")
		return nil
	}
	return err
}
