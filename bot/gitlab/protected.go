package gitlab

import (
	"context"
	"regexp"
	"slices"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/gitlab/cirules"
)

// protectedSources is about merge requests from protected branches, such as staging into production. GitLab makes no
// merge request pipeline for an author who may not update the branch, so the branch's own pipeline decides.
func (a *audit) protectedSources(ctx context.Context, config cirules.Config, branchPipelines bool) error {
	options := &api.ListProtectedBranchesOptions{ListOptions: fullPages}
	all, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*api.ProtectedBranch, *api.Response, error) {
		return a.api.ProtectedBranches.ListProtectedBranches(a.path(), options, with...)
	})
	if err != nil {
		return explain("listing the protected branches", err)
	}
	sources, err := a.recentSources(ctx)
	if err != nil {
		return err
	}
	var used, unused []string
	for _, protected := range all {
		if matchesWildcard(protected.Name, mergeRequestRefs+"1/head") {
			a.everyRefProtected(protected)
		}
		if !branchPipelines && mayUpdate(protected, 0, api.DeveloperPermissions) {
			continue
		}
		exposed := func(branch string) bool {
			pipeline := cirules.ProtectedBranch(branch, a.branch)
			return matchesWildcard(protected.Name, branch) && config.Admits(pipeline) != cirules.No &&
				config.Counts(promoteJobName, pipeline) != cirules.Yes
		}
		if slices.ContainsFunc(sources, exposed) {
			used = append(used, protected.Name)
		} else if protected.Name != a.branch && exposed(strings.ReplaceAll(protected.Name, "*", "1")) {
			unused = append(unused, protected.Name)
		}
	}
	a.exposedBranches(forge.Bad, "merge requests come from protected branches (%s), and can merge unchecked", used)
	a.exposedBranches(forge.Doubtful, "a merge request from a protected branch (%s) could merge unchecked", unused)
	return nil
}

func (a *audit) exposedBranches(health forge.Health, text string, patterns []string) {
	if len(patterns) == 0 {
		return
	}
	var expressions []string
	for _, pattern := range patterns {
		expressions = append(expressions, wildcardExpression(pattern))
	}
	a.add(forge.Found(health, text+" while the bot is down", strings.Join(patterns, ", ")).
		Mended("name them in the waiting job's inputs, as in `promote_from: '%s'`", strings.Join(expressions, "|")))
}

func (a *audit) everyRefProtected(protected *api.ProtectedBranch) {
	if !mayUpdate(protected, a.self.Load(), a.level) {
		a.add(forge.Found(forge.Doubtful, "the protected branch %s also matches merge requests' refs, "+
			"so the bot cannot set its status or retry the waiting job", protected.Name).
			Mended("narrow the pattern, or allow the bot to merge to it"))
	}
}

// recentSources lists the project's own branches from which its latest merge requests came.
func (a *audit) recentSources(ctx context.Context) ([]string, error) {
	options := &api.ListProjectMergeRequestsOptions{ListOptions: fullPages}
	latest, _, err := a.api.MergeRequests.ListProjectMergeRequests(a.path(), options, api.WithContext(ctx))
	var branches []string
	for _, mr := range latest {
		if mr.SourceProjectID == mr.TargetProjectID {
			branches = append(branches, mr.SourceBranch)
		}
	}
	return branches, explain("listing the merge requests", err)
}

// mayUpdate reports whether a user may push or merge to a branch. With the id 0, that is anybody of the level.
func mayUpdate(branch *api.ProtectedBranch, user int64, level api.AccessLevelValue) bool {
	allowed := slices.Concat(branch.PushAccessLevels, branch.MergeAccessLevels)
	return slices.ContainsFunc(allowed, func(one *api.BranchAccessDescription) bool {
		byRole := one.UserID+one.GroupID+one.DeployKeyID == 0 && one.AccessLevel > api.NoPermissions
		return user != 0 && one.UserID == user || byRole && one.AccessLevel <= level
	})
}

// wildcardExpression follows GitLab's protected branches, in which a star also matches slashes.
func wildcardExpression(pattern string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
}

func matchesWildcard(pattern, ref string) bool {
	matched, _ := regexp.MatchString("^"+wildcardExpression(pattern)+"$", ref)
	return matched
}
