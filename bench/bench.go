package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
)

// A bench is what all rows share.
type bench struct {
	ctx             context.Context
	quick           bool
	runs            int
	sharedDir, keep string
	// baseline is nil without -baseline.
	baseline *baseline

	// binary is the fleetdiff that was built for this run.
	binary string
	// tools is where .ci/run and install-peers put their programs.
	tools string
	work  string
	made  int
}

func (b *bench) prepare() (err error) {
	cache, _ := os.UserCacheDir()
	b.tools = cmp.Or(os.Getenv("TOOLS"), filepath.Join(cache, "fleetdiff-ci"))
	if err := os.Setenv("PATH", filepath.Join(b.tools, "bin")+":"+os.Getenv("PATH")); err != nil {
		return err
	}
	if b.sharedDir, err = filepath.Abs(b.sharedDir); err != nil {
		return err
	}
	if b.keep != "" {
		if err := os.MkdirAll(b.keep, 0o755); err != nil {
			return err
		}
	}
	if b.work, err = os.MkdirTemp(b.keep, "fleetdiff-bench-"); err != nil {
		return err
	}
	if b.work, err = filepath.Abs(b.work); err != nil {
		return err
	}
	b.binary = filepath.Join(b.work, "fleetdiff")
	return b.setUp("", "go", "build", "-o", b.binary, "fleetdiff/cmd/fleetdiff")
}

func (b *bench) close() {
	if b.keep == "" {
		_ = os.RemoveAll(b.work)
	}
}

// size returns full, or small under -quick.
func (b *bench) size(full, small int) int {
	if b.quick {
		return small
	}
	return full
}

// path returns a name in the work folder that nothing has yet.
func (b *bench) path(label string) string {
	b.made++
	return filepath.Join(b.work, fmt.Sprintf("%s-%d", label, b.made))
}

// setUp runs a command that is not measured.
func (b *bench) setUp(dir string, line ...string) error {
	cmd := exec.CommandContext(b.ctx, line[0], line[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(line, " "), err, out)
	}
	return nil
}

// generate runs a generator of the shared folder, such as pillar/mcp/make-repo, and returns its repository.
func (b *bench) generate(script string, args ...string) (string, error) {
	dir := b.path("repo")
	return dir, b.setUp("", append([]string{"python3", filepath.Join(b.sharedDir, script), dir}, args...)...)
}

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755),
			os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// newRepo returns a repository whose branch main holds files.
func (b *bench) newRepo(files map[string]string) (string, error) {
	dir := b.path("repo")
	return dir, cmp.Or(writeFiles(dir, files), b.git(dir, "init -q -b main", "add -A", "commit -q -m Start"))
}

// branch commits files on a new branch from main, and goes back to main.
func (b *bench) branch(dir, name string, files map[string]string) error {
	return cmp.Or(b.git(dir, "checkout -q -B "+name+" main"), writeFiles(dir, files),
		b.git(dir, "add -A", "commit -q -m Edit", "checkout -q main"))
}

func (b *bench) git(dir string, commands ...string) error {
	for _, command := range commands {
		args := strings.Fields("-c user.name=Bench -c user.email=bench@example.invalid -c gc.auto=0 " + command)
		if _, err := git.Run(b.ctx, dir, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}, args...); err != nil {
			return err
		}
	}
	return nil
}

// fleetdiff returns a command that uses the cache in cacheDir. With "", each run starts with an empty one.
func (b *bench) fleetdiff(repo, cacheDir string, args ...string) command {
	return command{line: append([]string{b.binary}, args...), dir: repo, cache: cacheDir, exits: []int{1}}
}

// diffCommand returns `fleetdiff diff` of a branch against main.
func (b *bench) diffCommand(name, repo, cacheDir, branch string, args ...string) command {
	c := b.fleetdiff(repo, cacheDir, append([]string{"diff", "--base", "main", "--head", branch}, args...)...)
	c.diffName = name
	return c
}

// diff measures that command, and returns its report too.
func (b *bench) diff(name, repo, cacheDir, branch string, args ...string) (usage, *report.Report, error) {
	used, output, err := b.median(b.diffCommand(name, repo, cacheDir, branch, append(args, "--format", "json")...))
	if err != nil {
		return used, nil, err
	}
	result := &report.Report{}
	return used, result, json.Unmarshal(output, result)
}

// count returns how many targets of a report are in a state.
func count(report *report.Report, state report.State) int {
	found := 0
	for _, target := range report.Targets {
		if target.State == state {
			found++
		}
	}
	return found
}
