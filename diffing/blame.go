package diffing

import (
	"cmp"
	"context"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
)

// A blamer finds in a branch's history the commits that pending edits come from. It is safe for concurrent use.
type blamer struct {
	ctx    context.Context
	repo   *git.Repo
	commit string
	// files holds the commit of each line.
	files memo.Map[string, []string]
	// removals are by the origin that lacks a line.
	removals memo.Map[engine.Origin, report.Cause]
	descends memo.Map[[2]string, bool]
}

// cause prefers the commit that removed a deleted object's code to any that edited what is left.
func (b *blamer) cause(origins []engine.Origin) []report.Cause {
	var removed, edited report.Cause
	for _, origin := range origins {
		switch {
		case origin.Relation == engine.Lacks:
			removed = b.later(removed, b.removal(origin))
		case origin.Line > 0 && (origin.Relation == engine.Sets || origin.Relation == engine.Referenced):
			edited = b.later(edited, b.lastEdit(origin))
		}
	}
	if found := cmp.Or(removed, edited); found.Commit != "" {
		return []report.Cause{found}
	}
	return nil
}

func (b *blamer) removal(origin engine.Origin) report.Cause {
	return b.removals.Get(origin, func() (found report.Cause) {
		found.Commit, found.File = b.repo.Removal(b.ctx, b.commit, origin.File, origin.Key)
		return found
	})
}

// lastEdit returns the line of an origin that was changed last, if the history tells.
func (b *blamer) lastEdit(origin engine.Origin) (last report.Cause) {
	commits := b.files.Get(origin.File, func() []string {
		commits, _ := b.repo.Blame(b.ctx, b.commit, origin.File) // a file of another repository has no history here
		return commits
	})
	for line := origin.Line; line <= min(max(origin.Line, origin.EndLine), len(commits)); line++ {
		last = b.later(last, report.Cause{File: origin.File, Line: line, Commit: commits[line-1]})
	}
	return last
}

// later goes by the history, since the commits of a rebased series all have one time.
func (b *blamer) later(one, other report.Cause) report.Cause {
	if other.Commit == "" || other.Commit == one.Commit {
		return one
	}
	follows := func() bool { return b.repo.IsAncestor(b.ctx, one.Commit, other.Commit) }
	if one.Commit == "" || b.descends.Get([2]string{one.Commit, other.Commit}, follows) {
		return other
	}
	return one
}
