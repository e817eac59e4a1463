package puppet

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"fleetdiff/internal/config"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/scratch"
	"fleetdiff/internal/trace"
)

// A workspace is what both sides of a job share: Puppet, fleetdiff's scripts
// and the extra repositories. It makes nothing until that is needed.
type workspace struct {
	grants  config.Grants
	puppet  memo.Once[installation]
	dir     memo.Once[string]
	commits memo.Once[[]string]
	fetched memo.Once[map[string]string]
	digest  memo.Once[string]
}

const scriptsDir = "/fleetdiff/ruby"

func (w *workspace) folder() (string, error) {
	return w.dir.Get(func() (string, error) {
		dir, err := scratch.Make("puppet")
		if err != nil {
			return "", err
		}
		return dir, os.CopyFS(dir, scripts)
	})
}

// box returns a sandbox that holds Puppet and the scripts, and no tree.
func (w *workspace) box() (box sandbox.Box, found installation, script func(name string) string, err error) {
	if found, err = w.puppet.Get(findPuppet); err != nil {
		return box, found, nil, err
	}
	dir, err := w.folder()
	box = sandbox.Box{
		Grants: config.Grants{NoSandbox: w.grants.NoSandbox, MemoryMiB: w.grants.MemoryMiB},
		Mounts: append(slices.Clone(found.mounts), sandbox.Mount{Source: filepath.Join(dir, "ruby"), Target: scriptsDir}),
	}
	return box, found, func(name string) string { return box.Path(filepath.Join(dir, "ruby", name)) }, err
}

// fingerprint stands for all outside the repository that a catalog depends on.
func (w *workspace) fingerprint(ctx context.Context) (string, error) {
	return w.digest.Get(func() (string, error) {
		found, err := w.puppet.Get(findPuppet)
		if err != nil {
			return "", err
		}
		commits, err := w.resolve(ctx)
		grants, _ := json.Marshal([]any{w.grants.Network, w.grants.Paths, w.grants.Environment(), w.grants.Puppet, commits})
		return trace.Digest(trace.Embedded(scripts), string(grants), trace.Installed(slices.Concat(found.versions, basePath(w.grants), w.grants.Paths)...)), err
	})
}

func (w *workspace) remove() error { return scratch.Remove(w.dir.Settle()) }
