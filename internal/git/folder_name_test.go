package git_test

import (
	"os"
	"path/filepath"
	"testing"

	"fleetdiff/internal/git"
)

func TestARepositoryMayLieInAFolderOfAnyName(t *testing.T) {
	for _, name := range []string{"wide\u3000space", "no\u00a0break", `a:"b\c`, "tab\tand\nline", "del\x7f"} {
		dir := filepath.Join(t.TempDir(), name)
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		for _, args := range [][]string{{"init", "-q", "-b", "main"},
			{"-c", "user.name=A", "-c", "user.email=a@example.invalid", "commit", "-q", "--allow-empty", "-m",
				"Start"}} {
			if _, err := git.Run(t.Context(), dir, nil, args...); err != nil {
				t.Fatal(err)
			}
		}
		repo, err := git.Open(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := repo.Resolve(t.Context(), "main"); err != nil {
			t.Errorf("%q: %v", name, err)
		}
		_ = repo.Close()
	}
}
