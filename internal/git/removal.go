package git

import (
	"context"
	"strings"
)

// Removal returns the commit that took the last line which matches an extended regular expression out of the files
// that a glob matches, by first parents, and the file. It is empty while such a line is left, or if none ever was.
func (r *Repo) Removal(ctx context.Context, commit, glob, pattern string) (removing, file string) {
	paths := ":(top,glob)" + glob
	// Either command prints nothing if it fails.
	if left, _ := r.run(ctx, "grep", "--files-with-matches", "-E", "-e", pattern, commit, "--", paths); left != "" {
		return "", ""
	}
	out, _ := r.run(ctx, "log", "--max-count=1", "--first-parent", "--no-renames", "--no-follow", "--no-textconv",
		"--no-relative", "--no-show-signature", "--name-only", "-z", "--format=%H", "-G"+pattern,
		"--end-of-options", commit, "--", paths)
	fields := strings.Split(out, "\x00")
	if len(fields) < 2 {
		return "", ""
	}
	return fields[0], strings.TrimPrefix(fields[1], "\n")
}
