package bot

import (
	"context"
	"slices"

	"fleetdiff/bot/internal/store"
)

const (
	// noTip stands for the tip of a branch that does not exist.
	noTip = "none"
	// anyDefault stands for the name of a project's default branch, whichever that is.
	anyDefault = ""
)

// settle notes the tip at which a branch has come to rest, and has the results that depend on it rechecked.
// That takes no call to the forge's API for each change, unless its result turns out to be stale.
func (b *Bot) settle(
	ctx context.Context, project store.Key, branch, tip string, isDefault bool, jobs ...store.Job,
) error {
	if isDefault {
		if err := b.store.Record(ctx, branchRecord("settled", project, anyDefault), tip); err != nil {
			return err
		}
	}
	changes, err := b.store.OpenIn(ctx, project)
	if err != nil {
		return err
	}
	for _, change := range changes {
		switch {
		case change.Target == branch && change.Stacked: // what it is stacked on may just have been merged
			jobs = append(jobs, reconcileJobs(soon, change.Key)...)
		case change.Run != "" && (change.Target == branch || isDefault):
			jobs = append(jobs, recheckJob(change.Key, change.Run))
		}
	}
	return b.store.Record(ctx, branchRecord("settled", project, branch), tip, jobs...)
}

// settledTips are those of the branches that a run depends on. One that the bot has yet to follow is empty.
type settledTips struct {
	target string
	// settings is the default branch's, for a run that takes its settings from there.
	settings string
}

func (b *Bot) settledFor(ctx context.Context, run *store.Run) (tips settledTips, err error) {
	err = b.store.Recall(ctx, branchRecord("settled", run.Key, run.Change.BaseName), &tips.target)
	if err == nil && !run.Shared {
		err = b.store.Recall(ctx, branchRecord("settled", run.Key, anyDefault), &tips.settings)
	}
	return tips, err
}

// String is what a run's Checked holds.
func (t settledTips) String() string {
	if t.settings == "" {
		return t.target
	}
	return t.target + " " + t.settings
}

// newTo reports whether a run was neither made with these tips nor checked against them.
func (t settledTips) newTo(run *store.Run) bool {
	sameTarget := slices.Contains([]string{"", run.Change.Base}, t.target)
	sameSettings := slices.Contains([]string{"", run.Settings}, t.settings)
	return t.String() != run.Checked && (!sameTarget || !sameSettings)
}
