package git

import (
	"context"
	"strings"
)

// Blame returns the commit that brought each line of a file to a branch, by first parents. It is
// empty for a line as old as the history, which in a shallow clone says nothing of its age.
func (r *Repo) Blame(ctx context.Context, commit, path string) (lines []string, _ error) {
	out, err := Run(ctx, r.Folder(ctx), r.env, "-c", "blame.showRoot=false", "blame", "--line-porcelain",
		"--first-parent", "--no-textconv", "--ignore-revs-file=", "-w", commit, "--", path)
	if err != nil {
		return nil, err
	}
	starts := true
	for line := range strings.SplitSeq(out, "\n") {
		field, _, _ := strings.Cut(line, " ")
		switch {
		case starts:
			lines, starts = append(lines, field), false
		case strings.HasPrefix(line, "\t"):
			starts = true
		case field == "boundary":
			lines[len(lines)-1] = ""
		}
	}
	return lines, nil
}
