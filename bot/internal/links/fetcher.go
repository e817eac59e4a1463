package links

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/mount"
	"fleetdiff/internal/git"
	"fleetdiff/internal/mirror"
)

// A Tip is a branch of another repository as a run found it. Commit is empty if there was no such branch.
type Tip struct {
	// Project is a URL for a repository that is not on the forge.
	Project, Branch, Commit string
	Elsewhere               bool `json:",omitzero"`
	// Default is set if the run asked for the default branch, whichever that is.
	Default bool `json:",omitzero"`
}

// A Fetcher gets the other repositories of one run.
type Fetcher struct {
	Rules
	Mirrors mirror.Set
	CAFile  string
	// Own is the repository of the change. The others are closed with it.
	Own *git.Repo
	// Tips are added to as branches are fetched. One that is there already counts, so that all shards agree.
	Tips []Tip

	projects map[string]*Source
	sources  []*Source
}

// A Source is one repository to fetch from.
type Source struct {
	mount.Repository
	DefaultBranch string
	mirror        *mirror.Mirror
	// key is the Project of its tips.
	key       string
	elsewhere bool
}

// Source returns a project of the forge, and asks for no permission.
func (f *Fetcher) Source(ctx context.Context, project string) (*Source, error) {
	if source := f.projects[project]; source != nil {
		return source, nil
	}
	remote, err := f.Forge.Repository(ctx, project, "")
	if errors.Is(err, forge.ErrGone) || err != nil && forge.OnlyRefused(err) {
		return nil, mount.Unavailable{Err: fmt.Errorf("the bot cannot read the project `%s`", project)}
	}
	if err != nil {
		return nil, err
	}
	source := &Source{Repository: Describe(remote), DefaultBranch: remote.DefaultBranch, key: remote.Project,
		mirror: f.Mirrors.For(remote.URL, remote.GitEnv(f.CAFile))}
	if f.projects == nil {
		f.projects = map[string]*Source{}
	}
	f.projects[project], f.sources = source, append(f.sources, source)
	return source, nil
}

// Describe returns a project's repository, which has yet to be opened.
func Describe(remote *forge.Repository) mount.Repository {
	address, _ := mount.ParseAddress(remote.URL) // without it, relative URLs lead nowhere
	return mount.Repository{Name: remote.Project, Address: address, FileURL: remote.FileURL}
}

// open needs a mirror that exists, which it does once something has been fetched.
func (f *Fetcher) open(ctx context.Context, source *Source) (_ *mount.Repository, err error) {
	source.Repo, err = f.Own.Related(ctx, source.mirror.Dir)
	return &source.Repository, err
}

// Need returns a source's repository with commits in it.
func (f *Fetcher) Need(ctx context.Context, source *Source, commits ...string) (*mount.Repository, error) {
	if err := source.mirror.Need(ctx, commits...); err != nil {
		return nil, err
	}
	return f.open(ctx, source)
}

// Tip returns a branch, or for "" the default one. The repository is nil if it has no such branch.
func (f *Fetcher) Tip(ctx context.Context, source *Source, branch string) (*mount.Repository, Tip, error) {
	at := slices.IndexFunc(f.Tips, func(tip Tip) bool {
		return tip.Project == source.key && (tip.Branch == branch || branch == "" && tip.Default)
	})
	if at < 0 {
		tip := Tip{Project: source.key, Branch: branch, Elsewhere: source.elsewhere, Default: branch == ""}
		if tip.Default {
			tip.Branch = source.DefaultBranch
		}
		var err error
		if tip.Commit, err = source.mirror.Tip(ctx, tip.Branch); err != nil {
			return nil, tip, err
		}
		at, f.Tips = len(f.Tips), append(f.Tips, tip)
	}
	tip := f.Tips[at]
	if tip.Commit == "" {
		return nil, tip, nil
	}
	repo, err := f.Need(ctx, source, tip.Commit)
	return repo, tip, err
}

// Repair reports whether a mirror was damaged, and has been removed.
func (f *Fetcher) Repair(ctx context.Context) (blame bool) {
	for _, source := range f.sources {
		blame = source.mirror.Exists() && source.mirror.Repair(ctx) || blame
	}
	return blame
}

// For returns what fetches the links of a fleet, as far as its grants allow.
func (f *Fetcher) For(fleet string) mount.Fetcher { return fleetFetcher{f, fleet} }

type fleetFetcher struct {
	*Fetcher
	fleet string
}

func (f fleetFetcher) source(ctx context.Context, link mount.Link) (*Source, error) {
	refuse := func(name string) error {
		return mount.Unavailable{Err: fmt.Errorf("the bot may not fetch `%s` for `%s`; "+
			"its operator can allow that under the grant `fetch`", name, f.fleet)}
	}
	if link.Fault != nil {
		return nil, mount.Unavailable{Err: link.Fault}
	}
	address := link.Address
	if project := f.Project(address); project != "" {
		if !f.MayMount(f.fleet, project) {
			return nil, refuse(project)
		}
		source, err := f.Source(ctx, project)
		if err == nil && !f.MayMount(f.fleet, source.Name) { // it has moved, and the old name leads there
			return nil, refuse(project)
		}
		return source, err
	}
	if !address.Matches(f.Grants(f.fleet).Fetch) {
		return nil, refuse(address.String())
	}
	source := &Source{
		Repository: mount.Repository{Name: address.Name(), Address: address, FileURL: address.FileURL()},
		mirror:     f.Mirrors.For(address.URL(), address.GitEnv()), key: address.String(), elsewhere: true,
	}
	f.sources = append(f.sources, source)
	return source, nil
}

// A ForgeError says that the forge failed to give what a link names, so that trying again may help.
type ForgeError struct{ error }

func (e ForgeError) Unwrap() error { return e.error }

// blame tells what is unavailable from a fault of the forge. The source may be nil.
func (s *Source) blame(err error) error {
	_, unavailable := errors.AsType[mount.Unavailable](err)
	switch {
	case err == nil || unavailable:
		return err
	case s != nil && s.elsewhere, errors.Is(err, mirror.ErrNoCommit):
		return mount.Unavailable{Err: err}
	}
	return ForgeError{err}
}

func (f fleetFetcher) Commit(ctx context.Context, link mount.Link) (*mount.Repository, error) {
	source, err := f.source(ctx, link)
	if err == nil {
		err = source.mirror.Pin(ctx, link.Ref)
	}
	if err != nil {
		return nil, source.blame(err)
	}
	return f.open(ctx, source)
}

func (f fleetFetcher) Branch(ctx context.Context, link mount.Link, name string) (*mount.Repository, string, error) {
	source, err := f.source(ctx, link)
	if err != nil {
		return nil, "", source.blame(err)
	}
	repo, tip, err := f.Tip(ctx, source, name)
	return repo, tip.Commit, source.blame(err)
}
