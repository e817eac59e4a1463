package testenv

import (
	"os"
	"path/filepath"
	"testing"

	"fleetdiff/internal/git"
)

// Files maps paths to content.
type Files map[string]string

// Deleted, as a file's content, removes the file.
const Deleted = "\x00deleted"

// Write puts files into dir.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil && content == Deleted {
			err = os.RemoveAll(path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Git runs git in dir, with a fixed identity and no outside configuration.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	out, err := git.Run(t.Context(), dir, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid"}, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// Commit writes files, commits everything on the current branch and returns the commit.
func Commit(t testing.TB, dir, message string, files Files) string {
	t.Helper()
	Write(t, dir, files)
	Git(t, dir, "add", "--all")
	Git(t, dir, "commit", "--quiet", "--allow-empty", "-m", message)
	return Git(t, dir, "rev-parse", "HEAD")
}

// NewRepo returns a repository whose branch main holds files.
func NewRepo(t testing.TB, files Files) string {
	t.Helper()
	dir := t.TempDir()
	Git(t, dir, "init", "--quiet", "-b", "main")
	Commit(t, dir, "Start", files)
	return dir
}

// Branch commits files on a new branch from main, and goes back to main.
func Branch(t testing.TB, dir, name string, files Files) string {
	t.Helper()
	Git(t, dir, "checkout", "--quiet", "-B", name, "main")
	defer Git(t, dir, "checkout", "--quiet", "main")
	return Commit(t, dir, name, files)
}

// Trees returns the tree of base, and that of head merged into it.
func Trees(t testing.TB, dir, base, head string) (before, after *git.Tree) {
	t.Helper()
	repo, err := git.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = repo.Close() })
	if before, after, err = repo.Sides(t.Context(), base, head); err != nil {
		t.Fatal(err)
	}
	return before, after
}
