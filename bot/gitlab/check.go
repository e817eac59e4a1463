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
	hookRoute         = "/hooks/gitlab"
	checkAsMaintainer = "check once with a Maintainer's token in FLEETDIFF_GITLAB_TOKEN"
	expiryWarning     = 14 * 24 * time.Hour
)

// CheckServer tests the server and the token, and lists the allowed projects. It writes nothing.
func (c *Client) CheckServer(ctx context.Context, allowed forge.Projects) ([]forge.Finding, []string) {
	self, _, err := c.api.Users.CurrentUser(api.WithContext(ctx))
	if err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%v", explain("asking who the bot is", err)).OfGate()}, nil
	}
	projects, err := c.Scopes(ctx, allowed)
	if err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%v", err).OfGate()}, nil
	}
	findings := []forge.Finding{c.checkVersion(ctx, self.Username), c.checkToken(ctx)}
	for _, path := range slices.DeleteFunc(slices.Clone(allowed), forge.IsGlob) {
		if project, err := c.project(ctx, path); err == nil && !c.Allows(allowed, project.PathWithNamespace) {
			findings = append(findings, forge.Found(forge.Bad, "%s is now %s", path, project.PathWithNamespace).
				Mended("give it its new path in FLEETDIFF_PROJECTS and in the grants file"))
		}
	}
	return findings, projects
}

// checkVersion refuses a server on which a status can replace the head pipeline, or cannot be "skipped".
func (c *Client) checkVersion(ctx context.Context, username string) forge.Finding {
	version, _, err := c.api.Version.GetVersion(api.WithContext(ctx))
	if err != nil {
		return forge.Found(forge.Doubtful, "%v", explain("reading GitLab's version", err))
	}
	if forge.OlderThan(version.Version, 17, 6) {
		return forge.Found(forge.Bad, "on GitLab %s, the bot's status can take the place of the project's own pipeline",
			version.Version).Mended("upgrade to GitLab 17.6 or later").OfGate()
	}
	return forge.Found(forge.Good, "signed in to GitLab %s as %s", version.Version, username)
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
		return forge.Found(forge.Doubtful, "the token expires on %s", token.ExpiresAt).
			Mended("press Rotate beside it, and put the new value in FLEETDIFF_GITLAB_TOKEN; " +
				"a new token would be a new user, who is in no approval rule and cannot edit the old comments")
	}
	return forge.Found(forge.Good, "the token's scopes are %s", scopes)
}

// CheckProject tests whether the bot hears of merge requests, and whether its verdict decides a merge into a
// branch, also while the bot is down. It writes nothing.
func (c *Client) CheckProject(ctx context.Context, path, branch string) []forge.Finding {
	a := &audit{Client: c, branch: branch}
	var err error
	if a.project, err = c.project(ctx, path); err == nil {
		a.level, err = c.ownLevel(ctx, path)
	}
	switch {
	case err != nil:
	case a.level < api.DeveloperPermissions:
		a.add(forge.Found(forge.Bad, "the bot is not a Developer, so it cannot set a status").
			Mended("give it the role Developer under Manage > Members"))
	default:
		a.add(forge.Found(forge.Good, "the bot's role may set a status"))
		a.note(c.checkHook(ctx, path))
		err = a.run(ctx)
	}
	if err != nil {
		a.add(forge.Found(forge.Bad, "%v", err))
	}
	return a.findings
}

func (c *Client) ownLevel(ctx context.Context, path string) (api.AccessLevelValue, error) {
	self, err := c.selfID(ctx)
	if err != nil {
		return api.NoPermissions, err
	}
	return c.accessLevel(ctx, path, user(self, "the bot"))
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
			Mended(checkAsMaintainer)
	}
	if err != nil {
		return forge.Found(forge.Bad, "%v", explain("listing the webhooks", err))
	}
	i := slices.IndexFunc(hooks, func(hook *api.ProjectHook) bool { return strings.Contains(hook.URL, hookRoute) })
	if i < 0 {
		return forge.Found(forge.Doubtful,
			"the project has no webhook to %s; unless its group has, changes wait for the next poll", hookRoute).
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
	slices.Sort(missing)
	switch {
	case strings.Contains(hook.AlertStatus, "disabled"):
		return forge.Found(forge.Bad, "GitLab has switched the webhook off after failed deliveries").
			Mended("make the bot reachable from GitLab, then press Test under Settings > Webhooks").OfGate()
	case len(missing) > 0:
		return forge.Found(forge.Bad, "the webhook does not send these events: %s", strings.Join(missing, ", ")).
			Mended(wanted).OfGate()
	}
	return forge.Found(forge.Good, "the webhook sends merge request, comment, push and pipeline events")
}
