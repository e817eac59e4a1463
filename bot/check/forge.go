package check

import (
	"context"
	"fmt"
	"os"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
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
		"--template=", "--depth=1", "--branch="+remote.DefaultBranch, "--", remote.URL, ".")
	if err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%s cannot be fetched: %s", remote.DefaultBranch,
			strings.Join(strings.Fields(err.Error()), " ")).
			Mended("see that the default branch exists and that the bot may read it; on GitLab, " +
				"a project or group token needs the scope read_repository")}, nil
	}
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	tree, err := repo.Tree(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(tree)
	if err != nil {
		return nil, fmt.Errorf("on %s, %w", remote.DefaultBranch, err)
	}
	job := &diffing.Job{Base: tree, Head: tree, Settings: *settings, Grants: site.Grants(project)}
	return append([]forge.Finding{forge.Found(forge.Good, "%s can be fetched", remote.DefaultBranch)},
		c.Repository(ctx, job)...), nil
}
