package git

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// A ConflictError says that two commits do not merge.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string {
	if len(e.Paths) == 0 {
		return "the change conflicts with its target branch; rebase it"
	}
	return "the change conflicts with its target branch in " + strings.Join(e.Paths, ", ") + "; rebase it"
}

// A Step is one change to merge.
type Step struct {
	Head string
	// MergeBase, if set, is an ancestor of Head. Only what comes after it is applied, as in a rebase or a cherry-pick.
	MergeBase string
}

// Merged returns the tree that merging each step in turn into commit base gives. The error may be a *ConflictError.
func (r *Repo) Merged(ctx context.Context, base string, steps ...Step) (*Tree, error) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step Step) bool {
		return slices.ContainsFunc(steps, func(other Step) bool { return r.brings(ctx, other, step.Head) })
	})
	merged, last := base, ""
	for _, step := range steps {
		var err error
		if last != "" {
			if base, err = r.commit(ctx, merged, base, last); err != nil {
				return nil, err
			}
		}
		if merged, err = r.merge(ctx, base, step); err != nil {
			return nil, err
		}
		last = step.Head
	}
	tree, err := r.Tree(ctx, merged)
	if err == nil && len(steps) == 1 {
		tree.unmerged = last
	}
	return tree, err
}

// brings reports whether a step applies an earlier commit along with its own.
func (r *Repo) brings(ctx context.Context, step Step, commit string) bool {
	return commit != step.Head && r.IsAncestor(ctx, commit, step.Head) &&
		(step.MergeBase == "" || !r.IsAncestor(ctx, commit, step.MergeBase))
}

// IsAncestor reports whether one commit is known to be another, or to lead up to it.
func (r *Repo) IsAncestor(ctx context.Context, older, newer string) bool {
	_, err := r.run(ctx, "merge-base", "--is-ancestor", "--end-of-options", older, newer)
	return err == nil
}

// merge returns the id of the merged tree.
func (r *Repo) merge(ctx context.Context, base string, step Step) (string, error) {
	if step.MergeBase != "" {
		// merge-tree takes --merge-base only from git 2.40, so base's tree gets the merge base as its parent.
		var err error
		if base, err = r.commit(ctx, base+"^{tree}", step.MergeBase); err != nil {
			return "", fmt.Errorf("rebasing the change: %w", err)
		}
	}
	out, err := r.run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, step.Head)
	fields := strings.Split(strings.TrimRight(out, "\x00"), "\x00")
	if err == nil {
		return fields[0], nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 && len(fields) > 1 {
		return "", &ConflictError{Paths: fields[1:]}
	}
	return "", fmt.Errorf("merging the change (this needs git 2.38 or later, and the commits' shared history): %w", err)
}
