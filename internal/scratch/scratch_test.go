package scratch_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"fleetdiff/internal/scratch"
)

func TestAFolderHasItsRealNameAndGoesWhole(t *testing.T) {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(err, os.Symlink(parent, parent+"/link")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", parent+"/link")
	dir, err := scratch.Make("test")
	if err != nil || filepath.Dir(dir) != parent {
		t.Fatalf("got %s, %v", dir, err)
	}
	if err := errors.Join(os.MkdirAll(dir+"/locked/inner", 0o700), os.Chmod(dir+"/locked", 0o500),
		scratch.Remove(dir)); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder is still there")
	}
}
