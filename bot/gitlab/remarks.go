package gitlab

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/report"
)

// remark comments on the lines that break targets, and resolves the comments whose errors are gone.
func (r *request) remark(ctx context.Context, report *report.Report, memo *state) error {
	if err := r.readNotes(ctx); err != nil {
		return err
	}
	remarks := forge.Remarks(report)
	if report.Verdict.Pass {
		remarks = nil // an open thread would block what the gate lets through
	}
	mendsOthers := report.Verdict.Pass || forge.CheckedAll(report)
	var errs []error
	for _, note := range r.notes {
		id, isRemark := strings.CutPrefix(r.markOf(note), remarkMark)
		if isRemark && mendsOthers &&
			!slices.ContainsFunc(remarks, func(remark forge.Remark) bool { return remark.ID == id }) {
			errs = append(errs, r.resolve(ctx, note, true))
		}
	}
	for _, remark := range remarks {
		note, err := r.own(ctx, remarkMark+remark.ID)
		switch {
		case err != nil:
		case note == nil:
			err = r.place(ctx, remark, memo)
		case note.ResolvedBy.ID == r.self.Load(): // mended and broken again; a person's choice stands
			err = r.resolve(ctx, note, false)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (r *request) place(ctx context.Context, remark forge.Remark, memo *state) error {
	if r.DiffRefs.HeadSha != r.SHA || slices.Contains(memo.Unplaced, remark.ID) {
		return nil // GitLab has yet to work out the diff, or never will for this line
	}
	position := &api.PositionOptions{
		PositionType: new("text"), BaseSHA: &r.DiffRefs.BaseSha, StartSHA: &r.DiffRefs.StartSha,
		HeadSHA: &r.DiffRefs.HeadSha,
		OldPath: new(remark.File), NewPath: new(remark.File), NewLine: new(int64(remark.Line)),
	}
	if remark.Removed {
		position.OldLine, position.NewLine = position.NewLine, nil
	}
	body := marked(remark.Text, remarkMark+remark.ID)
	err := r.startThread(ctx, body, position)
	if statusOf(err) == http.StatusBadRequest {
		// GitLab sees a rename, or counts the line otherwise. The file as a whole will do.
		if err = r.widen(ctx, position); err == nil {
			err = r.startThread(ctx, body, position)
		}
	}
	if statusOf(err) != http.StatusBadRequest {
		return err
	}
	r.log.Info().Err(err).Str("project", r.path).Int64("change", r.IID).Str("file", remark.File).
		Msg("GitLab has no place for an inline comment")
	memo.Unplaced = append(memo.Unplaced, remark.ID)
	return memo.save(ctx)
}

func (r *request) widen(ctx context.Context, position *api.PositionOptions) error {
	diffs, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*api.MergeRequestDiff, *api.Response, error) {
		return r.api.MergeRequests.ListMergeRequestDiffs(r.path, r.IID,
			&api.ListMergeRequestDiffsOptions{ListOptions: fullPages}, with...)
	})
	file := *position.NewPath
	position.PositionType, position.OldLine, position.NewLine = new("file"), nil, nil
	for _, diff := range diffs {
		if diff.OldPath == file || diff.NewPath == file {
			position.OldPath, position.NewPath = &diff.OldPath, &diff.NewPath
		}
	}
	return explain("listing the changed files", err)
}
