package git_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *git.Repo {
	t.Helper()
	repo, err := git.Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { _ = repo.Close() })
	return repo
}

func changed(before, after *git.Tree) (paths []string) {
	for _, change := range git.Changes(before, after) {
		paths = append(paths, change.Path)
	}
	return paths
}

func TestSidesDifferOnlyByTheChange(t *testing.T) {
	dir := testenv.NewRepo(t, testenv.Files{"gone": "1\n", "theirs": "1\n", "café menu.yml": "1\n"})
	testenv.Branch(t, dir, "topic", testenv.Files{"gone": testenv.Deleted, "café menu.yml": "2\n", "new": "1\n"})
	testenv.Commit(t, dir, "Move on", testenv.Files{"theirs": "2\n"})
	objects := testenv.Git(t, dir, "count-objects")
	want := []string{"café menu.yml", "gone", "new"}
	if got := changed(testenv.Trees(t, dir, "main", "topic")); !slices.Equal(got, want) {
		t.Errorf("changed: %q", got)
	}
	if testenv.Git(t, dir, "count-objects") != objects {
		t.Error("the merge wrote into the repository")
	}
}

func TestAConflictNamesItsFiles(t *testing.T) {
	dir := testenv.NewRepo(t, testenv.Files{"a": "1\n"})
	testenv.Branch(t, dir, "topic", testenv.Files{"a": "2\n"})
	testenv.Commit(t, dir, "Move on", testenv.Files{"a": "3\n"})
	_, _, err := open(t, dir).Sides(t.Context(), "main", "topic")
	if conflict, ok := errors.AsType[*git.ConflictError](err); !ok || !slices.Equal(conflict.Paths, []string{"a"}) {
		t.Errorf("got %v", err)
	}
}

func TestARevisionIsNeverAnOption(t *testing.T) {
	if _, err := open(t, testenv.NewRepo(t, nil)).Resolve(t.Context(), "--all"); err == nil ||
		!strings.Contains(err.Error(), "not a commit") {
		t.Errorf("got %v", err)
	}
}

func TestWorkingTreeHasUntrackedFilesButNotIgnoredOnes(t *testing.T) {
	dir := testenv.NewRepo(t, testenv.Files{".gitignore": "*.log\n", "a": "1\n"})
	testenv.Write(t, dir, testenv.Files{"a": "2\n", "new": "", "run.log": ""})
	status, repo := testenv.Git(t, dir, "status", "--porcelain"), open(t, dir)
	head, err := repo.CommitWorkingTree(t.Context())
	must(t, err)
	before, after, err := repo.Sides(t.Context(), "main", head)
	must(t, err)
	if got := changed(before, after); !slices.Equal(got, []string{"a", "new"}) ||
		testenv.Git(t, dir, "status", "--porcelain") != status {
		t.Errorf("changed: %q, or the user's index was touched", got)
	}
}

func TestSymlinksAreFollowedInsideTheTreeOnly(t *testing.T) {
	outside := t.TempDir()
	testenv.Write(t, outside, testenv.Files{"private": "private"})
	dir := testenv.NewRepo(t, testenv.Files{"real/a": "1"})
	for name, target := range map[string]string{
		"linked": "real", "absolute": filepath.Join(outside, "private"), "real/up": "..",
		"climbs": "real/up/../private", "loop": "loop",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	testenv.Commit(t, dir, "Link", nil)
	testenv.Branch(t, dir, "topic", testenv.Files{"real/a": "2"})
	before, after := testenv.Trees(t, dir, "main", "topic")
	if got := changed(before, after); !slices.Equal(got, []string{"linked/a", "real/a"}) {
		t.Errorf("changed: %q", got)
	}
	checkout := filepath.Join(outside, "checkout")
	must(t, after.Checkout(checkout))
	if data, err := os.ReadFile(filepath.Join(checkout, "linked/a")); err != nil || string(data) != "2" {
		t.Errorf("a link inside gave %q, %v", data, err)
	}
	for _, name := range []string{"absolute", "climbs", "loop"} {
		_, readErr := after.ReadFile(name)
		if _, err := os.Lstat(filepath.Join(checkout, name)); err == nil || readErr == nil {
			t.Errorf("%s can be read", name)
		}
	}
}

func TestAFilePastTheLimitIsRefusedAndTheNextIsRead(t *testing.T) {
	dir := testenv.NewRepo(t, testenv.Files{"huge": strings.Repeat("x", git.MaxFileSize+1), "small": "1"})
	tree, _ := testenv.Trees(t, dir, "main", "main")
	if _, err := tree.ReadFile("huge"); !errors.Is(err, git.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	if data, err := tree.ReadFile("small"); err != nil || string(data) != "1" {
		t.Errorf("got %q, %v", data, err)
	}
}
