package ci_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

func TestTheSeedChangeBlocksInAShallowCloneWithoutAToken(t *testing.T) {
	t.Parallel()
	origin := testenv.Generate(t, "pillar/mcp/make-repo")
	lengthen(t, origin, "seed", 25)
	lengthen(t, origin, "main", 60)
	j := mergeRequestJob(t, origin, "seed", "CI_JOB_URL=https://gitlab.example.org/ops/fleet/-/jobs/9")
	j.env = append(j.env, "CI_PROJECT_DIR="+j.dir)
	if depth := j.git("rev-list", "--count", "HEAD"); depth != "20" {
		t.Fatalf("the clone has %s commits", depth)
	}
	contains(t, j.run(1).Stdout, "21 of 64 hosts affected (33%), 4 broken")
	contains(t, j.artifact("report.html"), "cfg01.k8s-aio-calico.local")
	contains(t, j.artifact("report.md"),
		"(https://gitlab.example.org/ops/fleet/-/jobs/9/artifacts/file/fleetdiff-report/report.html)")
	contains(t, j.artifact("gitlab-code-quality.json"),
		`"path":"classes/system/salt/minion/cert/k8s_server_single.yml","lines":{"begin":13}`)
}

// diverged returns a repository in which main changed db1 after topic, which changes web1, had left it.
func diverged(t *testing.T) (repo, topic, main string) {
	t.Helper()
	t.Parallel()
	repo = testenv.NewRepo(t, inventory)
	return repo, testenv.Branch(t, repo, "topic", workers(8)), testenv.Commit(t, repo, "Move", port(6432))
}

func TestADetachedPipelineIsComparedWithTheTargetsTip(t *testing.T) {
	origin, _, main := diverged(t)
	j := mergeRequestJob(t, origin, "topic")
	j.run(0)
	j.expect("web1=changed")
	if base := j.report().Change.Base; base != main {
		t.Errorf("the base is %s, not the tip %s", base, main)
	}
	if _, err := os.Stat(filepath.Join(j.dir, "fleetdiff-report", "gitlab-terraform.json")); err == nil {
		t.Error("a Terraform report was written without plans")
	}
	j.env = append(j.env, "CI_MERGE_REQUEST_DESCRIPTION=More workers.\r\n\r\nHosts: db*\r\n",
		"CI_MERGE_REQUEST_DESCRIPTION_IS_TRUNCATED=true")
	contains(t, j.run(0, "--format", "markdown").Stdout, "only the start of the description")
	j.expect("db1=unchanged web1=changed")
}

func TestAMergedResultsPipelineNeedsNoFetch(t *testing.T) {
	origin, topic, main := diverged(t)
	j := mergeRequestJob(t, origin, merge(t, origin, main, topic), "CI_MERGE_REQUEST_EVENT_TYPE=merged_result",
		"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA="+topic, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA="+main)
	j.git("remote", "remove", "origin")
	j.run(0)
	j.expect("web1=changed")
	if change := j.report().Change; change.Head != topic || change.Base != main {
		t.Errorf("got %+v", change)
	}
}

func TestOnAMergeTrainTheChangesAheadCountAsMerged(t *testing.T) {
	t.Parallel()
	origin := testenv.NewRepo(t, testenv.Files{"nodes/web1.yml": "classes: [a, b]\n",
		"classes/a.yml": "parameters: {size: 1}\n", "classes/b.yml": "parameters: {}\n"})
	ahead := testenv.Branch(t, origin, "ahead", testenv.Files{"classes/a.yml": "parameters: {}\n"})
	topic := testenv.Branch(t, origin, "topic", testenv.Files{"classes/b.yml": "parameters: {copy: '${size}'}\n"})
	j := mergeRequestJob(t, origin, merge(t, origin, merge(t, origin, "main", ahead), topic),
		"CI_MERGE_REQUEST_EVENT_TYPE=merge_train",
		"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA="+topic,
		"CI_MERGE_REQUEST_TARGET_BRANCH_SHA="+testenv.Git(t, origin, "rev-parse", "main"))
	j.run(1)
	j.expect("web1=broken")
}

// An old side branch that main has just merged gives the shallow clone a common
// ancestor, while the true one, which is newer, lies below the cut.
func TestAnOlderCommonAncestorIsNotSettledFor(t *testing.T) {
	t.Parallel()
	origin := testenv.NewRepo(t, inventory)
	old := testenv.Branch(t, origin, "old", testenv.Files{"README": "Old.\n"})
	testenv.Commit(t, origin, "Move", port(6432))
	testenv.Branch(t, origin, "topic", workers(8))
	testenv.Commit(t, origin, "Move back", port(5432))
	lengthen(t, origin, "main", 60)
	testenv.Git(t, origin, "update-ref", "refs/heads/main", merge(t, origin, "main", old))
	j := mergeRequestJob(t, origin, "topic")
	j.run(0)
	j.expect("web1=changed")
}

func TestAForksOwnTargetBranchIsNotBelieved(t *testing.T) {
	upstream, topic, main := diverged(t)
	fork, project := t.TempDir(), filepath.Join(t.TempDir(), "fleet")
	testenv.Git(t, upstream, "clone", "--quiet", "--bare", ".", project+".git")
	testenv.Git(t, upstream, "clone", "--quiet", "--bare", ".", fork)
	testenv.Git(t, fork, "update-ref", "refs/heads/main", topic)
	j := mergeRequestJob(t, fork, "topic", "CI_PROJECT_ID=2", "CI_MERGE_REQUEST_PROJECT_ID=1",
		"CI_MERGE_REQUEST_PROJECT_URL=file://"+project)
	j.git("fetch", "--quiet", "origin")
	j.run(0)
	j.expect("web1=changed")

	j.env = append(j.env, "CI_MERGE_REQUEST_PROJECT_URL=file://"+project+"-hidden")
	contains(t, j.run(2).Stderr, "fetching the target branch main")
	j.env = append(j.env, "CI_MERGE_REQUEST_DIFF_BASE_SHA="+testenv.Git(t, upstream, "merge-base", main, topic))
	contains(t, j.run(0, "--format", "markdown").Stdout, "may be behind")
	j.expect("web1=changed")
}

func TestABranchPipelineAssumesTheDefaultBranch(t *testing.T) {
	origin, topic, _ := diverged(t)
	j := newJob(t, origin, topic, "GITLAB_CI=true", "CI_DEFAULT_BRANCH=main", "CI_COMMIT_BRANCH=topic",
		"CI_COMMIT_SHA="+topic)
	contains(t, j.run(0, "--format", "markdown").Stdout, "the default branch was taken")
	j.expect("web1=changed")
	j.env = append(j.env, "CI_COMMIT_BRANCH=main")
	contains(t, j.run(2).Stderr, "not for a change", "merge_request_event")
	j.env = nil
	contains(t, j.run(2).Stderr, "fleetdiff diff --base")
}

func TestACompleteCloneStaysComplete(t *testing.T) {
	origin, _, _ := diverged(t)
	j := mergeRequestJob(t, origin, "topic")
	lengthen(t, origin, "main", 55)
	j.run(0)
	if j.git("rev-parse", "--is-shallow-repository") != "false" {
		t.Error("the clone was made shallow")
	}
}

func TestARunThatFailsStillLeavesAReportThatBlocks(t *testing.T) {
	origin, _, _ := diverged(t)
	testenv.Commit(t, origin, "Conflict", workers(2))
	j := mergeRequestJob(t, origin, "topic")
	contains(t, j.run(2).Stderr, "conflicts with its target branch")
	contains(t, j.artifact("gitlab-code-quality.json"), `"blocker"`, "rebase it")
	if j.report().Verdict.Pass {
		t.Error("the report passes")
	}
}

func TestAnAcceptanceHoldsForTheSameFindingsOnTheSameChange(t *testing.T) {
	t.Parallel()
	origin := testenv.NewRepo(t, inventory)
	testenv.Git(t, origin, "branch", "production")
	testenv.Branch(t, origin, "topic", workers("${nothing}"))
	testenv.Branch(t, origin, "other", port("${nothing}"))
	j := mergeRequestJob(t, origin, "topic")
	variable := regexp.MustCompile(`FLEETDIFF_ACCEPT=\S+`).FindString(j.run(1).Stderr)
	j.env = append(j.env, strings.Replace(variable, "=", "=9-0123456789abcdef, ", 1))
	contains(t, j.run(0).Stdout, "Accepted by")
	mergeRequestJob(t, origin, "other", variable).run(1)
	mergeRequestJob(t, origin, "topic", variable, "CI_MERGE_REQUEST_IID=2").run(1)
	mergeRequestJob(t, origin, "topic", variable, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=production").run(1)
}

func TestPlansMadeByTheJobAreJudgedInsteadOfPlanning(t *testing.T) {
	t.Parallel()
	origin := testenv.NewRepo(t, testenv.Files{"prod/main.tf": "terraform {\n  backend \"s3\" {}\n}\n"})
	testenv.Branch(t, origin, "topic", testenv.Files{"prod/more.tf": "locals {}\n"})
	plan := func(deleted ...string) string {
		var changes []string
		for _, name := range deleted {
			changes = append(changes,
				`{"address":"aws_s3_bucket.`+name+`","mode":"managed","type":"aws_s3_bucket","name":"`+name+
					`","change":{"actions":["delete"],"before":{"bucket":"`+name+`"},"after":null}}`)
		}
		return `{"format_version":"1.2","planned_values":{},"resource_changes":[` + strings.Join(changes, ",") + `]}`
	}
	j := mergeRequestJob(t, origin, "topic")
	testenv.Write(t, j.dir, testenv.Files{"plans/prod.json": plan("logs", "backups"),
		"main-plans/prod.json": plan("logs")})
	contains(t, j.run(1, "--plan", "plans", "--base-plan", "main-plans").Stdout, "1 resource would be deleted",
		"aws_s3_bucket.backups")
	j.expect("prod=changed")
	contains(t, j.artifact("gitlab-terraform.json"), `{"create":0,"delete":1,"update":0}`)
}
