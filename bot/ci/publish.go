package ci

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/report"
)

const (
	attempts    = 4
	longestWait = time.Minute
)

// consult corrects the job's variables by what the forge knows: the true
// target branch, the whole description and the relation chain.
func (p *Pipeline) consult(ctx context.Context, f Forge) error {
	review, err := f.Review(ctx, p.ID)
	if err != nil {
		return err
	}
	change := review.Change()
	if change.Target != p.Target && p.System == GitLab {
		p.Target, p.base, p.train = change.Target, "", ""
	}
	p.Description, p.FileURL = change.Description, change.FileURL
	p.Notes = slices.DeleteFunc(p.Notes, func(note string) bool { return note == truncatedNote })
	p.RoutineNotes = slices.DeleteFunc(p.RoutineNotes, func(note string) bool { return note == assumedNote })
	if p.System != Zuul { // Zuul's base already holds the chain
		p.Notes = append(p.Notes, change.Notes...)
		if change.Head == p.Head {
			p.mergeBase = change.MergeBase
		}
	}
	return nil
}

// publish leaves the report on the change, unless the change has moved on.
func (p *Pipeline) publish(ctx context.Context, f Forge, report *report.Report, reportURL string) error {
	outcome := forge.Outcome{
		Stage: forge.Done, Key: rand.Text()[:12], Report: report, ReportURL: reportURL, Unattended: true,
	}
	for attempt := 1; ; attempt++ {
		review, err := f.Review(ctx, p.ID)
		if err == nil && !p.describes(review.Change(), report) {
			return errors.New("the change has moved on since this job started")
		}
		if err == nil {
			err = review.Publish(ctx, outcome)
		}
		if err == nil || attempt == attempts || errors.Is(err, forge.ErrGone) || forge.OnlyRefused(err) {
			return err
		}
		wait := time.Duration(attempt) * 500 * time.Millisecond
		if later, ok := errors.AsType[*forge.Later](err); ok {
			wait = min(later.Wait, longestWait)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(wait):
		}
	}
}

func (p *Pipeline) describes(change *forge.Change, report *report.Report) bool {
	sameCode := change.Head == report.Change.Head
	if p.System == Zuul { // which tests a merge commit of its own
		sameCode = change.Source == p.Source
	}
	return sameCode && change.Open && change.Target == p.Target
}
