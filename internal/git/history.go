package git

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// A Commit is one step of a branch.
type Commit struct{ ID, Parent, Subject string }

// FirstParents returns the last commits of the branch that ends in commit tip, oldest first. A merge is one
// step. A commit whose parent the repository lacks, such as its first, is left out.
func (r *Repo) FirstParents(ctx context.Context, tip string, last int) ([]Commit, error) {
	out, err := r.run(ctx, "rev-list", "--first-parent", "--no-commit-header", "--format=%H%x00%P%x00%s",
		"--max-count="+strconv.Itoa(last), "--end-of-options", tip, "--")
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for line := range strings.SplitSeq(out, "\n") {
		if fields := strings.SplitN(line, "\x00", 3); len(fields) == 3 && fields[1] != "" {
			parent, _, _ := strings.Cut(fields[1], " ")
			commits = append(commits, Commit{ID: fields[0], Parent: parent, Subject: fields[2]})
		}
	}
	slices.Reverse(commits)
	return commits, nil
}
