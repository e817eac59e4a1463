package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
)

// makeRepository makes the checkout a git repository, as get_repo_root() needs, with what the
// sources of the unit and its dependencies clone from there.
func (w *workplace) makeRepository(ctx context.Context, job *Job) error {
	if err := removeWithin(w.code, ".git"); err != nil {
		return err
	}
	refs := job.Root.Refs()
	if len(refs) == 0 { // git takes this for a repository
		return cmp.Or(writeWithin(w.code, ".git/HEAD", []byte("ref: refs/heads/main\n")),
			writeWithin(w.code, ".git/objects/.keep", nil), writeWithin(w.code, ".git/refs/.keep", nil))
	}
	pinned := map[string]string{}
	var moving []string
	for _, ref := range refs {
		if ref.Moves {
			moving = append(moving, ref.Name)
		} else if commit := job.Base.Ancestor(ctx, ref.Name); commit != "" {
			pinned[ref.Name] = commit
		} else if slices.Contains(job.Root.Unit.Refs, ref) { // a dependency's code is seldom needed
			return fmt.Errorf("its source asks this repository for `%s`, which fleetdiff's clone lacks, or the "+
				"target branch does not contain; pin the id of a merged commit, clone with full history, "+
				"and give `render` a `--rev`", ref.Name)
		}
	}
	if err := job.Base.Export(ctx, w.code, pinned); err != nil || len(moving) == 0 {
		return err
	}
	return w.commitAs(ctx, moving)
}

// commitAs makes the checkout, with the outputs that it was given, the commit of HEAD and of some names.
func (w *workplace) commitAs(ctx context.Context, names []string) error {
	steps := [][]string{
		{"add", "--all", "--force"},
		{"-c", "user.name=fleetdiff", "-c", "user.email=", "-c", "gc.auto=0", "-c", "commit.gpgSign=false",
			"commit", "--quiet", "--no-verify", "--message=Planned"},
	}
	for _, name := range names {
		if name != "" {
			steps = append(steps, []string{"update-ref", "refs/tags/" + name, "HEAD"})
		}
	}
	result, err := w.RunSteps(ctx, "git", steps...)
	if err == nil && result.ExitCode != 0 {
		return fmt.Errorf("committing the code for its `git::` source: %s", bytes.TrimSpace(result.Stderr))
	}
	return err
}
