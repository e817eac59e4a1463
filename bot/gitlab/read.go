package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

// A request is one reading of a merge request.
type request struct {
	*Client
	*api.MergeRequest
	path  string
	notes []*api.Note // oldest first; nil until read
}

// Review reads a merge request.
func (c *Client) Review(ctx context.Context, id forge.ID) (forge.Review, error) {
	mr, _, err := c.api.MergeRequests.GetMergeRequest(id.Project, int64(id.Number), nil, api.WithContext(ctx))
	if statusOf(err) == http.StatusNotFound {
		err = forge.ErrGone
	}
	if err != nil {
		return nil, explain(fmt.Sprintf("reading %s!%d", id.Project, id.Number), err)
	}
	return &request{Client: c, MergeRequest: mr, path: id.Project}, nil
}

func (r *request) Change() *forge.Change {
	mr, id := r.MergeRequest, forge.ID{Project: r.path, Number: int(r.IID)}
	author := cmp.Or(mr.Author, &api.BasicUser{})
	web := r.base.JoinPath(id.Project).String()
	if project, _, ok := strings.Cut(mr.WebURL, "/-/merge_requests/"); ok {
		web = project // the address that people use, which need not be the bot's
	}
	return &forge.Change{
		ID: id, Open: mr.State == "opened" || mr.State == "locked", // locked while it is being merged
		Head: mr.SHA, Ref: fmt.Sprintf("refs/merge-requests/%d/head", mr.IID),
		Source: mr.SourceBranch, Target: mr.TargetBranch, Description: mr.Description,
		Author: user(author.ID, author.Username), Fork: mr.SourceProjectID != mr.TargetProjectID,
		FileURL: FileURL(web),
	}
}

// FileURL returns the pattern of links to the lines of the project whose page is at web, or "" if that is not known.
func FileURL(web string) string {
	if web == "" {
		return ""
	}
	return web + "/-/blob/{commit}/{path}#L{line}"
}

func user(id int64, name string) forge.User {
	return forge.User{ID: strconv.FormatInt(id, 10), Name: name}
}

type cachedProject struct {
	*api.Project
	read time.Time
}

func (c *Client) project(ctx context.Context, path string) (*api.Project, error) {
	kept, _ := c.projects.Load(path)
	if cached, ok := kept.(cachedProject); ok && time.Since(cached.read) < time.Minute {
		return cached.Project, nil
	}
	project, _, err := c.api.Projects.GetProject(path, nil, api.WithContext(ctx))
	if err != nil {
		return nil, explain("reading the project "+path, err)
	}
	c.projects.Store(path, cachedProject{project, time.Now()})
	return project, nil
}

// Repository says how to fetch a project, and whether a branch is protected.
func (c *Client) Repository(ctx context.Context, path, branch string) (*forge.Repository, error) {
	project, err := c.project(ctx, path)
	if err != nil {
		return nil, err
	}
	repository := &forge.Repository{
		URL: c.base.JoinPath(path + ".git").String(), User: "oauth2", Password: c.settings.Token,
		DefaultBranch: project.DefaultBranch,
	}
	// The token goes only to the server that the operator named.
	own, err := url.Parse(project.HTTPURLToRepo)
	if err == nil && own.Scheme == c.base.Scheme && own.Host == c.base.Host {
		repository.URL = project.HTTPURLToRepo
	}
	if branch == project.DefaultBranch {
		repository.Protected = true
		return repository, nil
	}
	found, _, err := c.api.Branches.GetBranch(path, branch, api.WithContext(ctx))
	if err != nil && statusOf(err) != http.StatusNotFound {
		return nil, explain("reading the branch "+branch, err)
	}
	repository.Protected = err == nil && found.Protected
	return repository, nil
}

// Role returns a user's role in a project, inherited ones included.
func (c *Client) Role(ctx context.Context, project string, who forge.User) (forge.Role, error) {
	id, _ := strconv.ParseInt(who.ID, 10, 64)
	member, _, err := c.api.ProjectMembers.GetInheritedProjectMember(project, id, api.WithContext(ctx))
	switch {
	case statusOf(err) == http.StatusNotFound:
		return forge.Outsider, nil
	case err != nil:
		return forge.Outsider, explain("reading the role of "+who.Name, err)
	case member.AccessLevel >= api.MaintainerPermissions:
		return forge.Maintainer, nil
	case member.AccessLevel >= api.DeveloperPermissions:
		return forge.Developer, nil
	}
	return forge.Outsider, nil
}

// Updated lists open merge requests. Beside an error, it returns those of the projects that did answer.
func (c *Client) Updated(ctx context.Context, allowed forge.Projects, since time.Time) ([]forge.ID, error) {
	projects, err := c.allowedProjects(ctx, allowed)
	errs := []error{err}
	options := &api.ListProjectMergeRequestsOptions{ListOptions: fullPages, State: new("opened")}
	if !since.IsZero() {
		options.UpdatedAfter = &since
	}
	var ids []forge.ID
	for _, project := range projects {
		requests, err := everyPage(ctx,
			func(with ...api.RequestOptionFunc) ([]*api.BasicMergeRequest, *api.Response, error) {
				return c.api.MergeRequests.ListProjectMergeRequests(project, options, with...)
			})
		if !denied(err) { // the list also names other forges' projects
			errs = append(errs, explain("listing the merge requests of "+project, err))
		}
		for _, mr := range requests {
			ids = append(ids, forge.ID{Project: project, Number: int(mr.IID)})
		}
	}
	return ids, errors.Join(errs...)
}

func (c *Client) allowedProjects(ctx context.Context, allowed forge.Projects) ([]string, error) {
	paths := slices.DeleteFunc(slices.Clone(allowed), func(glob string) bool {
		return strings.ContainsAny(glob, `*?[{\`)
	})
	if len(paths) == len(allowed) {
		return paths, nil
	}
	options := &api.ListProjectsOptions{
		ListOptions: fullPages, Membership: new(true), Simple: new(true), Archived: new(false),
	}
	projects, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*api.Project, *api.Response, error) {
		return c.api.Projects.ListProjects(options, with...)
	})
	for _, project := range projects {
		if path := project.PathWithNamespace; allowed.Allow(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths, explain("listing the bot's projects", err)
}
