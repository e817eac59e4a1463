package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/cache"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/input"
	"fleetdiff/internal/selector"
)

// engineFlags say how a repository is evaluated. On the command line the user is the operator.
type engineFlags struct {
	repo       string
	configFile string
	cacheDir   string
	jobs       int
	grantsFile string
	grants     config.Grants
}

func (f *engineFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.repo, "repo", ".", "the repository's `folder`")
	flags.StringVar(&f.configFile, "config", "", "read the settings from this `file` instead of "+config.FileName)
	flags.StringVar(&f.cacheDir, "cache-dir", "",
		"keep evaluations in this `folder` (default: the user's cache folder)")
	flags.IntVar(&f.jobs, "jobs", 0, "targets to evaluate at once (default: the number of cores)")
	flags.StringVar(&f.grantsFile, "grants", "", "read what engines may reach from this `file`")
	flags.BoolVar(&f.grants.Network, "allow-network", false, "let engines use the network")
	flags.StringSliceVar(&f.grants.Env, "allow-env", nil, "pass these environment `variables` to engines")
	flags.StringArrayVar(&f.grants.Paths, "allow-path", nil, "let engines read this `path` outside the repository")
	flags.BoolVar(&f.grants.NoSandbox, "no-sandbox", false, "run the repository's code unconfined")
}

// newJob returns a job for two trees, with the settings that base holds.
func (f *engineFlags) newJob(base, head *git.Tree) (*diffing.Job, error) {
	if f.jobs < 0 {
		return nil, fmt.Errorf("--jobs must be 1 or more, not %d", f.jobs)
	}
	settings, err := readSettings(f.configFile, base)
	if err != nil {
		return nil, err
	}
	grants, err := f.allGrants()
	if err != nil {
		return nil, err
	}
	return &diffing.Job{Base: base, Head: head, Settings: *settings, Grants: grants, Jobs: f.jobs}, nil
}

// readSettings returns those of the named file, or else of base, or else the defaults.
func readSettings(file string, base *git.Tree) (*config.Repo, error) {
	switch {
	case file == "" && base == nil:
		return &config.Repo{}, nil
	case file == "":
		return config.Load(base)
	}
	data, err := input.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading the settings: %w", err)
	}
	return config.Parse(file, data)
}

// allGrants adds the flags to the first entry of the grants file that names no project.
func (f *engineFlags) allGrants() (config.Grants, error) {
	file, err := config.LoadGrants(f.grantsFile)
	if err != nil {
		return config.Grants{}, err
	}
	grants := file.For("")
	grants.NoSandbox, grants.Network = f.grants.NoSandbox, grants.Network || f.grants.Network
	grants.Env = append(grants.Env, f.grants.Env...)
	for _, path := range f.grants.Paths {
		absolute, err := filepath.Abs(path)
		if err == nil {
			_, err = os.Stat(absolute)
		}
		if err != nil {
			return config.Grants{}, fmt.Errorf("--allow-path: %w", err)
		}
		grants.Paths = append(grants.Paths, absolute)
	}
	return grants, nil
}

// openCache returns this repository's cache, or nil if there is no place for one.
func (f *engineFlags) openCache() cache.Store {
	dir := f.cacheDir
	if dir == "" {
		home, homeErr := os.UserCacheDir()
		repo, repoErr := filepath.Abs(f.repo)
		if homeErr != nil || repoErr != nil {
			return nil
		}
		dir = filepath.Join(home, "fleetdiff", fmt.Sprintf("%.8x", sha256.Sum256([]byte(repo))))
	}
	cache.Dir(dir).Trim(cache.DefaultLimit)
	return cache.Dir(dir)
}

// changeFlags say which targets of a change are evaluated.
type changeFlags struct {
	engineFlags
	hosts []string
	all   bool
}

func (f *changeFlags) addFlags(cmd *cobra.Command) {
	f.engineFlags.addFlags(cmd)
	cmd.Flags().StringArrayVar(&f.hosts, "hosts", nil,
		"evaluate only these `selectors`: names, globs, re:, O:, P:, C:, R:, auto")
	cmd.Flags().BoolVar(&f.all, "all", false, "evaluate every target, touched or not")
}

// changeJob returns the job of merging the commit change.Head into change.Base.
// The Hosts: lines of its commit messages, and of description, add targets.
func (f *changeFlags) changeJob(
	ctx context.Context, repo *git.Repo, change report.Change, description string,
) (*diffing.Job, error) {
	var asked []string
	for _, text := range f.hosts {
		asked = append(asked, selector.Split(text)...)
	}
	selectors, err := selector.Parse(asked)
	if err != nil {
		return nil, fmt.Errorf("--hosts: %w", err)
	}
	base, head, err := repo.Sides(ctx, change.Base, change.Head)
	if err != nil {
		return nil, err
	}
	job, err := f.newJob(base, head)
	if err != nil {
		return nil, err
	}
	job.Change, job.All, job.Cache = change, f.all, f.openCache()
	if job.Selectors, job.Only = selectors, len(selectors) > 0; job.Only {
		return job, nil
	}
	messages, err := repo.Messages(ctx, change.Base, change.Head)
	if err != nil {
		return nil, err
	}
	job.Selectors, job.Notes = selector.FromAuthor(selector.HostsLines(messages + "\n" + description))
	return job, nil
}
