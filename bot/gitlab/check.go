package gitlab

import (
	"context"
	"slices"
	"strings"
	"time"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

const (
	hookRoute     = "/hooks/gitlab"
	expiryWarning = 14 * 24 * time.Hour
)

// CheckServer tests the token, and lists the allowed projects. It writes nothing.
func (c *Client) CheckServer(
	ctx context.Context, allowed forge.Projects,
) (findings []forge.Finding, projects []string) {
	self, _, err := c.api.Users.CurrentUser(api.WithContext(ctx))
	if err = explain("asking who the bot is", err); err == nil {
		projects, err = c.allowedProjects(ctx, allowed)
	}
	if err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%v", err).OfGate()}, nil
	}
	// The list also names other forges' projects.
	projects = slices.DeleteFunc(projects, func(path string) bool {
		_, err := c.project(ctx, path)
		return denied(err)
	})
	return []forge.Finding{forge.Found(forge.Good, "signed in as %s", self.Username), c.checkToken(ctx)}, projects
}

func (c *Client) checkToken(ctx context.Context) forge.Finding {
	const mend = "make a token with the scopes api and read_repository, and put it in FLEETDIFF_GITLAB_TOKEN"
	token, _, err := c.api.PersonalAccessTokens.GetSinglePersonalAccessToken(api.WithContext(ctx))
	if err != nil {
		return forge.Found(forge.Doubtful, "%v", explain("reading the token's scopes", err))
	}
	scopes := strings.Join(token.Scopes, ", ")
	switch {
	case !slices.Contains(token.Scopes, "api"):
		return forge.Found(forge.Bad, "the token cannot comment or set a status: its scopes are %s", scopes).
			Mended(mend).OfGate()
	case token.ExpiresAt != nil && time.Until(time.Time(*token.ExpiresAt)) < expiryWarning:
		return forge.Found(forge.Doubtful, "the token expires on %s, and from then on nothing blocks",
			token.ExpiresAt).Mended(mend)
	}
	return forge.Found(forge.Good, "the token's scopes are %s", scopes)
}

// CheckProject tests whether the bot hears of merge requests, and whether its status decides a merge. It
// writes nothing.
func (c *Client) CheckProject(ctx context.Context, path, _ string) []forge.Finding {
	project, err := c.project(ctx, path)
	if err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%v", err).OfGate()}
	}
	return append([]forge.Finding{c.checkRole(ctx, path).OfGate(), c.checkHook(ctx, path)},
		c.checkMergeSettings(project)...)
}

func (c *Client) checkRole(ctx context.Context, path string) forge.Finding {
	role := forge.Outsider
	self, err := c.selfID(ctx)
	if err == nil {
		role, err = c.Role(ctx, path, user(self, "the bot"))
	}
	switch {
	case err != nil:
		return forge.Found(forge.Bad, "%v", err)
	case role < forge.Developer:
		return forge.Found(forge.Bad, "the bot is not a Developer, so it cannot set a status").
			Mended("give it the role Developer under Manage > Members")
	}
	return forge.Found(forge.Good, "the bot's role may set a status")
}

func (c *Client) checkHook(ctx context.Context, path string) forge.Finding {
	const wanted = "under Settings > Webhooks, send merge request, comment, push and pipeline events to the bot's " +
		hookRoute +
		", with FLEETDIFF_GITLAB_WEBHOOK_SECRET as the secret"
	hooks, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*api.ProjectHook, *api.Response, error) {
		return c.api.Projects.ListProjectHooks(path, &api.ListProjectHooksOptions{ListOptions: fullPages}, with...)
	})
	if denied(err) {
		return forge.Found(forge.Doubtful, "the webhook was not tested: only a Maintainer may list it").
			Mended("check once with a Maintainer's token in FLEETDIFF_GITLAB_TOKEN")
	}
	if err != nil {
		return forge.Found(forge.Bad, "%v", explain("listing the webhooks", err))
	}
	i := slices.IndexFunc(hooks, func(hook *api.ProjectHook) bool { return strings.Contains(hook.URL, hookRoute) })
	if i < 0 {
		return forge.Found(forge.Doubtful, "the project has no webhook to %s; unless its group has, "+
			"a merge request is open to merging until the next poll", hookRoute).
			Mended(wanted).OfGate()
	}
	hook := hooks[i]
	var missing []string
	for name, ticked := range map[string]bool{
		"merge request": hook.MergeRequestsEvents, "comment": hook.NoteEvents, "push": hook.PushEvents,
		"pipeline": hook.PipelineEvents,
	} {
		if !ticked {
			missing = append(missing, name)
		}
	}
	switch slices.Sort(missing); {
	case strings.Contains(hook.AlertStatus, "disabled"):
		return forge.Found(forge.Bad, "GitLab has switched the webhook off after failed deliveries").
			Mended("make the bot reachable from GitLab, then press Test under Settings > Webhooks").OfGate()
	case len(missing) > 0:
		return forge.Found(forge.Bad, "the webhook does not send these events: %s", strings.Join(missing, ", ")).
			Mended(wanted).OfGate()
	}
	return forge.Found(forge.Good, "the webhook sends merge request, comment, push and pipeline events")
}

func (c *Client) checkMergeSettings(project *api.Project) []forge.Finding {
	const (
		tick      = `tick %q under Settings > Merge requests > Merge checks`
		pipelines = "Pipelines must succeed"
		threads   = "All threads must be resolved"
	)
	threadBlocks := project.OnlyAllowMergeIfAllDiscussionsAreResolved && c.settings.Thread != threadNever
	var status forge.Finding
	switch {
	case project.BuildsAccessLevel == api.DisabledAccessControl:
		status = forge.Found(forge.Bad, "CI/CD is switched off, so there is no pipeline for a status to fail").
			Mended("switch on CI/CD under Settings > General > Visibility, and "+tick, pipelines)
	case !project.OnlyAllowMergeIfPipelineSucceeds:
		status = forge.Found(forge.Bad, "a failed status shows, but does not block").Mended(tick, pipelines)
	default:
		status = forge.Found(forge.Good, "%q is on", pipelines)
	}
	if status.Health == forge.Bad && threadBlocks && c.settings.Thread == threadAlways {
		status.Health, status.Text = forge.Doubtful,
			"only the bot's thread blocks, and people can resolve that themselves"
	}
	forks := forge.Found(forge.Good, "%q is on, which blocks merge requests from forks", threads)
	if !threadBlocks {
		forks = forge.Found(forge.Doubtful,
			"a merge request from a fork is not blocked, since a status cannot reach its pipeline").
			Mended(tick+", and do not set FLEETDIFF_GITLAB_THREAD to never", threads)
		forks.Gate = true
	}
	if project.ForkingAccessLevel == api.DisabledAccessControl {
		return []forge.Finding{status.OfGate()}
	}
	return []forge.Finding{status.OfGate(), forks}
}
