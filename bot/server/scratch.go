package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"fleetdiff/internal/filelock"
	"fleetdiff/internal/scratch"
)

// claimScratch makes a folder of this process's own the place for temporary
// files, such as checkouts, and removes the folders of processes that have died.
func claimScratch(ctx context.Context, dataDir string) (dir string, release func(), err error) {
	parent := filepath.Join(dataDir, "tmp")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", nil, err
	}
	// Between its making and its locking, a folder would look abandoned to another process that is starting.
	turn, err := filelock.Wait(ctx, parent+".lock")
	if err != nil {
		return "", nil, err
	}
	defer turn.Close()
	others, _ := os.ReadDir(parent)
	for _, other := range others {
		if lock, err := filelock.Try(filepath.Join(parent, other.Name(), "lock")); err == nil {
			_ = scratch.Remove(filepath.Join(parent, other.Name()))
			_ = lock.Close()
		}
	}
	if dir, err = os.MkdirTemp(parent, ""); err != nil {
		return "", nil, err
	}
	lock, err := filelock.Try(filepath.Join(dir, "lock"))
	if err = errors.Join(err, os.Setenv("TMPDIR", dir)); err != nil {
		return "", nil, err
	}
	return dir, func() {
		_ = scratch.Remove(dir)
		_ = lock.Close()
	}, nil
}
