// Package scratch makes and removes the temporary folders that tools work in.
package scratch

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Make returns a new private folder by its real name, which is the one that tools print.
func Make(purpose string) (string, error) {
	parent, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "fleetdiff-"+purpose+"-")
}

// Remove is os.RemoveAll, also for folders that a tool made read-only.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
