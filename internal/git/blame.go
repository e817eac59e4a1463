package git

import (
	"context"
	"strconv"
	"strings"
)

// An Authorship is the commit that brought a line to a branch, and its Unix time.
type Authorship struct {
	Commit string
	Time   int64
}

// Blame returns the authorship of each line of a file at a commit, by first parents. It is
// empty for a line as old as the history, which in a shallow clone says nothing of its age.
func (r *Repo) Blame(ctx context.Context, commit, path string) (lines []Authorship, _ error) {
	out, err := Run(ctx, r.Folder(ctx), r.env, "-c", "blame.showRoot=false", "blame", "--line-porcelain",
		"--first-parent", "--no-textconv", "--ignore-revs-file=", "-w", commit, "--", path)
	if err != nil {
		return nil, err
	}
	starts := true
	for line := range strings.SplitSeq(out, "\n") {
		field, rest, _ := strings.Cut(line, " ")
		switch last := len(lines) - 1; {
		case starts:
			lines, starts = append(lines, Authorship{Commit: field}), false
		case strings.HasPrefix(line, "\t"):
			starts = true
		case field == "committer-time":
			lines[last].Time, _ = strconv.ParseInt(rest, 10, 64)
		case field == "boundary":
			lines[last] = Authorship{}
		}
	}
	return lines, nil
}
