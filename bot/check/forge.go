package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/links"
	"fleetdiff/diffing"
	"fleetdiff/diffing/mount"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/mirror"
	"fleetdiff/internal/words"
)

// maxProjects bounds the fetching that a wide allow-list would cause.
const maxProjects = 20

// A Forge is a server that can test itself.
type Forge interface {
	Allows(allowed forge.Projects, project string) bool
	CheckServer(ctx context.Context, allowed forge.Projects) (findings []forge.Finding, projects []string)
	// CheckProject is about merges into one branch.
	CheckProject(ctx context.Context, project, branch string) []forge.Finding
	Repository(ctx context.Context, project, branch string) (*forge.Repository, error)
}

// A Site is a forge with what the operator has said of its projects.
type Site struct {
	Forge
	Title     string
	Projects  forge.Projects
	Grants    func(project string) config.Grants
	GitCAFile string
}

// Site tests a forge and its allowed projects, and returns those.
func (c *Checker) Site(ctx context.Context, site Site) (projects []string) {
	c.Section(site.Title)
	server, projects := site.CheckServer(ctx, site.Projects)
	c.Add(server...)
	if len(projects) > maxProjects {
		c.Add(forge.Found(forge.Doubtful, "only %d of %s are tested", maxProjects,
			words.Count(len(projects), "project")).
			Mended("name the others: fleetdiff check PROJECT..."))
	}
	for _, project := range projects[:min(len(projects), maxProjects)] {
		c.Section(project)
		findings := c.project(ctx, site, project)
		c.Add(findings...)
		c.answerGate(append(findings, server...))
	}
	return projects
}

func (c *Checker) project(ctx context.Context, site Site, project string) []forge.Finding {
	remote, err := site.Repository(ctx, project, "")
	if err != nil {
		return []forge.Finding{Outcome("", err).OfGate()}
	}
	findings, err := c.defaultBranch(ctx, site, project, remote)
	if err != nil {
		findings = append(findings, Outcome("", err))
	}
	return append(findings, site.CheckProject(ctx, project, remote.DefaultBranch)...)
}

// defaultBranch fetches the branch as the bot would, and tests what it holds.
func (c *Checker) defaultBranch(
	ctx context.Context, site Site, project string, remote *forge.Repository,
) ([]forge.Finding, error) {
	dir, err := os.MkdirTemp("", "fleetdiff-check-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	_, err = git.Run(ctx, dir, remote.GitEnv(site.GitCAFile), "clone", "--quiet", "--bare",
		"--template=", "--depth=1", "--branch="+remote.DefaultBranch, "--", remote.URL, "own")
	if err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%s cannot be fetched: %s", remote.DefaultBranch,
			strings.Join(strings.Fields(err.Error()), " ")).
			Mended("see that the default branch exists and that the bot may read it; on GitLab, " +
				"a project or group token needs the scope read_repository")}, nil
	}
	repo, err := git.Open(ctx, filepath.Join(dir, "own"))
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	fetcher := &links.Fetcher{
		Rules:   links.Rules{Forge: site.Forge, Grants: site.Grants, Sites: remote.Sites},
		Mirrors: mirror.Set{Dir: filepath.Join(dir, "mirrors")}, CAFile: site.GitCAFile, Own: repo,
	}
	own := mount.Change{Repository: new(links.Describe(remote)), Branch: remote.DefaultBranch, Base: "HEAD"}
	own.Repo = repo
	findings := []forge.Finding{forge.Found(forge.Good, "%s can be fetched", remote.DefaultBranch)}
	uses := site.Grants(project).Uses()
	judgesItself := len(uses) == 0
	for _, use := range uses {
		if fetcher.Same(use.Fleet, project) {
			judgesItself = true
		} else {
			findings = append(findings, checkUse(ctx, site, fetcher, own, use))
		}
	}
	if !judgesItself {
		return findings, nil
	}
	sides, err := (&mount.Mounter{Fetcher: fetcher.For(project), Grants: site.Grants(project)}).Sides(ctx, own)
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(sides.Base)
	if err != nil {
		return nil, fmt.Errorf("on %s, %w", remote.DefaultBranch, err)
	}
	job := &diffing.Job{Base: sides.Base, Head: sides.Base, Settings: *settings, Grants: site.Grants(project)}
	return append(findings, c.Repository(ctx, job)...), nil
}

// checkUse tests that a library has a place in a fleet. The fleet's code is tested under its own name.
func checkUse(ctx context.Context, site Site, fetcher *links.Fetcher, own mount.Change, use config.Use) forge.Finding {
	bad := func(err error) forge.Finding { return forge.Found(forge.Bad, "the fleet %s: %v", use.Fleet, err) }
	source, err := fetcher.Source(ctx, use.Fleet)
	if err != nil {
		return bad(err)
	}
	repo, tip, err := fetcher.Tip(ctx, source, "")
	if repo == nil {
		return bad(cmp.Or(err, errors.New("it has no default branch")))
	}
	mounter := &mount.Mounter{Fetcher: fetcher.For(repo.Name), Grants: site.Grants(repo.Name)}
	library := fetcher.Link(repo.Name, own.Name, own)
	library.OnDefault = true
	sides, err := mounter.Sides(ctx, mount.Change{Repository: repo, Branch: tip.Branch, Base: tip.Commit}, library)
	if err != nil {
		return bad(err)
	}
	places := strings.Join(sides.Fleet.Paths, ", ")
	return forge.Found(forge.Good, "the fleet %s has this library at %s", use.Fleet, places)
}
