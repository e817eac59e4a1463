package gitlab

import (
	"context"
	"net/http"
	"slices"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

const approvalSettings = " under Settings > Merge requests > Merge request approvals"

// approvalRule reports whether a rule keeps every change waiting for the bot's approval.
func (a *audit) approvalRule(ctx context.Context) (holds bool, err error) {
	rules, err := a.projectRules(ctx, a.path())
	i := slices.IndexFunc(rules, func(rule *api.ProjectApprovalRule) bool {
		return a.covers(rule) && (a.among(rule.Users) || strings.EqualFold(rule.Name, statusCheckName))
	})
	if i < 0 {
		return false, err
	}
	own := rules[i]
	// A Maintainer's token is most likely there only for this check, in place of the bot's.
	standsIn := a.level >= api.MaintainerPermissions && !a.among(own.Users)
	if own.ApprovalsRequired != 1 || len(own.EligibleApprovers) != 1 || !a.among(own.EligibleApprovers) && !standsIn {
		a.add(forge.Found(forge.Bad, "the approval rule %q does not depend on the bot alone; "+
			"GitLab also waives a rule that cannot be met", own.Name).
			Mended("make the bot its only approver, with 1 approval required," + approvalSettings))
		return false, nil
	}
	a.add(forge.Found(forge.Good, "the approval rule %q needs the approval of %s", own.Name,
		own.EligibleApprovers[0].Username))
	for _, rule := range rules {
		countsBot := rule.RuleType == "any_approver" || a.among(rule.EligibleApprovers)
		if rule != own && countsBot && rule.ApprovalsRequired == 1 {
			a.note(forge.Found(forge.Bad,
				"the bot's approval also meets the rule %q, so no person need review", rule.Name).
				Mended("raise its required approvals from 1 to 2" + approvalSettings))
		}
	}
	return true, a.approvalSettings(ctx)
}

func (a *audit) covers(rule *api.ProjectApprovalRule) bool {
	named := func(branch *api.ProtectedBranch) bool { return matchesWildcard(branch.Name, a.branch) }
	return len(rule.ProtectedBranches) == 0 || slices.ContainsFunc(rule.ProtectedBranches, named)
}

func (a *audit) approvalSettings(ctx context.Context) error {
	settings, _, err := a.api.Projects.GetApprovalConfiguration(a.path(), api.WithContext(ctx))
	if denied(err) {
		a.add(forge.Found(forge.Doubtful, "only a Maintainer may read whether a push removes approvals").
			Mended(checkAsMaintainer))
		return nil
	}
	if err != nil {
		return explain("reading the approval settings", err)
	}
	if !settings.ResetApprovalsOnPush {
		a.add(forge.Found(forge.Bad, "the bot's approval outlives a push while the bot is down").
			Mended(`choose "Remove all approvals" for when a commit is added,` + approvalSettings))
	}
	if !settings.DisableOverridingApproversPerMergeRequest {
		a.add(forge.Found(forge.Doubtful, "an author can remove the bot's rule from a merge request").
			Mended(`tick "Prevent editing approval rules in merge requests"` + approvalSettings))
	}
	if settings.RequireReauthenticationToApprove {
		a.note(forge.Found(forge.Bad, "a token cannot approve here, so nothing can merge").
			Mended(`untick "Require user re-authentication to approve"` + approvalSettings))
	}
	return nil
}

// statusCheck reports whether an external status check keeps every change waiting for the bot's answer.
func (a *audit) statusCheck(ctx context.Context) (holds bool, err error) {
	found, err := a.findStatusCheck(ctx)
	if !found {
		return false, err
	}
	if !a.project.StatusChecksMustPass {
		a.add(forge.Found(forge.Bad, "the bot's status check shows, but does not block").Mended(tick, statusChecksBox))
		return false, nil
	}
	a.add(forge.Found(forge.Good, "the bot's status check must pass"))
	return true, nil
}

// findStatusCheck reads a merge request's checks if it can, since only a Maintainer may list the project's.
func (a *audit) findStatusCheck(ctx context.Context) (bool, error) {
	options := &api.ListProjectMergeRequestsOptions{ListOptions: api.ListOptions{PerPage: 1}, TargetBranch: &a.branch}
	sample, _, err := a.api.MergeRequests.ListProjectMergeRequests(a.path(), options, api.WithContext(ctx))
	if err != nil {
		return false, explain("listing the merge requests", err)
	}
	if len(sample) > 0 {
		checks, _, err := a.statusChecks(ctx, a.path(), sample[0].IID)
		return len(checks) > 0, err
	}
	checks, _, err := a.api.ExternalStatusChecks.ListProjectExternalStatusChecks(a.path(),
		&api.ListProjectExternalStatusChecksOptions{ListOptions: fullPages}, api.WithContext(ctx))
	if denied(err) || statusOf(err) == http.StatusUnauthorized {
		return false, nil
	}
	own := func(check *api.ProjectStatusCheck) bool { return a.ownsCheck(check.Name, check.ExternalURL) }
	return slices.ContainsFunc(checks, own), explain("listing the status checks", err)
}
