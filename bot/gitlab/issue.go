package gitlab

import (
	"context"
	"slices"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

// issueMark ends the issue's description. People may give it another title, or labels.
const issueMark = "<!-- fleetdiff pending -->"

// KeepIssue implements forge.IssueKeeper. The issue is made confidential, since plans tell much of a site.
func (c *Client) KeepIssue(ctx context.Context, project string, wanted forge.Issue) error {
	body := strings.TrimSpace(wanted.Body) + "\n\n" + issueMark
	issue, err := c.findIssue(ctx, project)
	if err != nil || issue == nil && !wanted.Open {
		return err
	}
	if issue == nil {
		_, _, err = c.api.Issues.CreateIssue(project,
			&api.CreateIssueOptions{Title: &wanted.Title, Description: &body, Confidential: new(true)},
			api.WithContext(ctx))
		return explain("opening the issue on what is pending", err)
	}
	options := &api.UpdateIssueOptions{Description: &body}
	switch open := issue.State == "opened"; {
	case open && !wanted.Open:
		options.StateEvent = new("close")
	case !open && wanted.Open:
		options.StateEvent = new("reopen")
	case !open || issue.Description == body:
		return nil
	}
	_, _, err = c.api.Issues.UpdateIssue(project, issue.IID, options, api.WithContext(ctx))
	return explain("updating the issue on what is pending", err)
}

// findIssue returns the oldest of the bot's own, or nil.
func (c *Client) findIssue(ctx context.Context, project string) (*api.Issue, error) {
	self, err := c.selfID(ctx)
	if err != nil {
		return nil, err
	}
	options := &api.ListProjectIssuesOptions{ListOptions: fullPages, AuthorID: &self, Sort: new("asc")}
	issues, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*api.Issue, *api.Response, error) {
		return c.api.Issues.ListProjectIssues(project, options, with...)
	})
	if err != nil {
		return nil, explain("listing the bot's issues; does the project have issues turned on?", err)
	}
	isMarked := func(issue *api.Issue) bool { return strings.Contains(issue.Description, issueMark) }
	at := slices.IndexFunc(issues, isMarked)
	if at < 0 {
		return nil, nil
	}
	return issues[at], nil
}
