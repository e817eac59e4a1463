package gitlab

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

const (
	// GitLab removes approvals a little after a push, and may take the bot's new one along.
	approvalResetTime = time.Minute
	approvalRecheck   = 15 * time.Second
)

// approve gives the bot's approval while the change passes, if a rule of the project names the bot.
func (r *request) approve(ctx context.Context, passes bool, memo *state) error {
	if !memo.Approved && r.lacks(approvalRules) {
		return nil
	}
	approvals, _, err := r.api.MergeRequestApprovals.GetApprovalState(r.path, r.IID, api.WithContext(ctx))
	if denied(err) {
		r.noteLack(approvalRules)
		return nil
	}
	if err != nil {
		return explain("reading the approval rules", err)
	}
	var named, approved bool
	for _, rule := range approvals.Rules {
		named = named || r.among(rule.Users)
		approved = approved || r.among(rule.ApprovedBy)
	}
	switch {
	case passes && named && !approved:
		return r.giveApproval(ctx, approvals.ApprovalRulesOverwritten, memo)
	case approved && (named && !passes || !named && memo.Approved):
		_, err := r.api.MergeRequestApprovals.UnapproveMergeRequest(r.path, r.IID, api.WithContext(ctx))
		if statusOf(err) != http.StatusNotFound {
			return explain("withdrawing the approval", err)
		}
	}
	return nil
}

func (c *Client) among(users []*api.BasicUser) bool {
	return slices.ContainsFunc(users, func(user *api.BasicUser) bool { return user.ID == c.self.Load() })
}

func (r *request) giveApproval(ctx context.Context, ownRules bool, memo *state) error {
	// An approval counts for "any eligible user" too, so an author must not get it by adding a rule.
	if ownRules {
		rules, err := r.projectRules(ctx, r.path)
		if !slices.ContainsFunc(rules, func(rule *api.ProjectApprovalRule) bool { return r.among(rule.Users) }) {
			return err
		}
	}
	recent := time.Since(memo.Seen) < approvalResetTime
	if recent && slices.Contains([]string{"checking", "approvals_syncing"}, r.DetailedMergeStatus) {
		return &forge.Later{Wait: 2 * time.Second}
	}
	memo.Approved = true
	if err := memo.save(ctx); err != nil {
		return err
	}
	options := &api.ApproveMergeRequestOptions{SHA: &r.SHA}
	_, _, err := r.api.MergeRequestApprovals.ApproveMergeRequest(r.path, r.IID, options, api.WithContext(ctx))
	switch {
	case statusOf(err) == http.StatusUnauthorized:
		return forge.Refused(errors.New("GitLab does not let the bot approve: it is the author or a committer, " +
			"or the project requires re-authentication to approve"))
	case statusOf(err) == http.StatusConflict: // the head has moved
		return nil
	case err == nil && recent:
		return &forge.Later{Wait: approvalRecheck}
	}
	return explain("approving", err)
}

// projectRules returns none where the licence has none.
func (c *Client) projectRules(ctx context.Context, path string) ([]*api.ProjectApprovalRule, error) {
	options := &api.GetProjectApprovalRulesListsOptions{ListOptions: fullPages}
	page := func(with ...api.RequestOptionFunc) ([]*api.ProjectApprovalRule, *api.Response, error) {
		return c.api.Projects.GetProjectApprovalRules(path, options, with...)
	}
	rules, err := everyPage(ctx, page)
	if denied(err) {
		return nil, nil
	}
	return rules, explain("reading the project's approval rules", err)
}
