package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"fleetdiff/bot/ci"
	"fleetdiff/bot/forge"
	"fleetdiff/diffing"
	"fleetdiff/diffing/mount"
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
	// pipeline is set in a CI job.
	pipeline *ci.Pipeline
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

// cacheFolder returns this repository's, or "" if there is no place for one.
func (f *engineFlags) cacheFolder() string {
	if f.cacheDir != "" {
		dir, _ := filepath.Abs(f.cacheDir)
		return dir
	}
	home, homeErr := os.UserCacheDir()
	repo, repoErr := filepath.Abs(f.repo)
	if homeErr != nil || repoErr != nil {
		return ""
	}
	return filepath.Join(home, "fleetdiff", fmt.Sprintf("%.8x", sha256.Sum256([]byte(repo))))
}

// openCache returns this repository's cache, or nil if there is no place for one.
func (f *engineFlags) openCache() cache.Store {
	dir := f.cacheFolder()
	if dir == "" {
		return nil
	}
	cache.Dir(dir).Trim(cache.DefaultLimit)
	return cache.Dir(dir)
}

// changeFlags say which targets of a change are evaluated.
type changeFlags struct {
	engineFlags
	hosts  []string
	all    bool
	usedBy []string
}

func (f *changeFlags) addFlags(cmd *cobra.Command) {
	f.engineFlags.addFlags(cmd)
	cmd.Flags().StringArrayVar(&f.hosts, "hosts", nil,
		"evaluate only these `selectors`: names, globs, re:, O:, P:, C:, R:, auto")
	cmd.Flags().BoolVar(&f.all, "all", false, "evaluate every target, touched or not")
}

// changeJob returns the job of merging the commit change.Head into change.Base.
func (f *changeFlags) changeJob(ctx context.Context, repo *git.Repo, change report.Change) (*diffing.Job, error) {
	source := mount.Change{
		Repository: &mount.Repository{Repo: repo}, Base: change.Base, Steps: []git.Step{{Head: change.Head}},
	}
	jobs, err := f.changeJobs(ctx, source, change, "")
	if err != nil {
		return nil, err
	}
	return jobs[0], nil
}

// changeJobs returns the job of a change, or with --used-by one for each fleet.
// The Hosts: lines of its commit messages, and of description, add targets.
func (f *changeFlags) changeJobs(
	ctx context.Context, source mount.Change, change report.Change, description string,
) ([]*diffing.Job, error) {
	selectors, notes, err := f.selectors(ctx, source, description)
	if err != nil {
		return nil, err
	}
	all, err := f.mountSides(ctx, source)
	if err != nil {
		return nil, err
	}
	store := f.openCache()
	jobs := make([]*diffing.Job, len(all))
	for i, fleet := range all {
		var job *diffing.Job
		sides, err := fleet.sides, fleet.err
		if err == nil {
			job, err = f.newJob(sides.Base, sides.Head)
		}
		if err != nil && len(f.usedBy) == 0 {
			return nil, err
		}
		if err != nil {
			jobs[i] = diffing.Unopened(fleet.name, change, err)
			continue
		}
		job.Change, job.All, job.Cache, job.Notes = change, f.all, store, slices.Clone(notes)
		job.Selectors, job.Only = selectors, len(f.askedHosts()) > 0
		if sides.Fleet != nil && store != nil {
			job.Cache = cache.Prefixed{Store: store, Prefix: fmt.Sprintf("%q ", sides.Fleet.Name)}
		}
		job.Mount(sides)
		jobs[i] = job
	}
	return jobs, nil
}

func (f *changeFlags) askedHosts() (asked []string) {
	for _, text := range f.hosts {
		asked = append(asked, selector.Split(text)...)
	}
	return asked
}

// selectors returns those of --hosts, or else the author's, with notes on what the author asked for in vain.
func (f *changeFlags) selectors(
	ctx context.Context, source mount.Change, description string,
) (_ selector.Set, notes []string, _ error) {
	if asked := f.askedHosts(); len(asked) > 0 {
		selectors, err := selector.Parse(asked)
		if err != nil {
			return nil, nil, fmt.Errorf("--hosts: %w", err)
		}
		return selectors, nil, nil
	}
	text, err := source.Messages(ctx, source.Base, source.Steps[0].Head)
	text += "\n" + description
	selectors, notes := selector.FromAuthor(selector.HostsLines(text))
	if len(forge.DependsOn(text)) > 0 {
		notes = append(notes, "Only the bot follows a `Depends-On:` line. This is the effect of the change alone.")
	}
	return selectors, notes, err
}
