package gitlab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fleetdiff/bot/forge"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

// expectFinding wants the gravest of the findings to have a health, and one of that health to say a text.
func expectFinding(t *testing.T, findings []forge.Finding, health forge.Health, text string) {
	t.Helper()
	worst, found := forge.Good, false
	for _, finding := range findings {
		worst = max(worst, finding.Health)
		found = found || finding.Health == health && strings.Contains(finding.Text+"\n"+finding.Mend, text)
	}
	if worst != health || !found {
		t.Errorf("want health %d with %q, got:\n%s", health, text,
			strings.ReplaceAll(fmt.Sprint(findings), "} {", "\n"))
	}
}

const (
	testJob      = "test: {script: make}\n"
	workflow     = "workflow: {rules: [{if: $CI_MERGE_REQUEST_IID || $CI_COMMIT_REF_PROTECTED == 'true'}]}\n"
	includesWait = "include: [{local: ci/wait.yml, inputs: {image: i, bot: b, pipelines: %s}}]\n"
)

func TestCheckSaysWhetherTheGateHolds(t *testing.T) {
	template, err := os.ReadFile(filepath.Join(testenv.Root(), "templates", "wait.yml"))
	if err != nil {
		t.Error(err)
	}
	inRequests := fmt.Sprintf(includesWait, "merge_request")
	standard := inRequests + workflow + testJob
	promoting := fmt.Sprintf(includesWait, "merge_request, promote_from: topic")
	inBranches := fmt.Sprintf(includesWait, "branch") + testJob
	premium := func(rules ...fake.Rule) func(*fixture) {
		return func(d *fixture) { d.server.Tier, d.project.Rules = fake.Premium, rules }
	}
	ultimate := func(enforced bool) func(*fixture) {
		return func(d *fixture) {
			d.server.Tier, d.project.StatusChecksMustPass = fake.Ultimate, enforced
			d.project.StatusChecks = []fake.StatusCheck{{Name: "fleetdiff"}}
		}
	}
	protects := func(branch string) func(*fixture) {
		return func(d *fixture) { d.project.Protected = []string{branch} }
	}
	// Only a Maintainer may read all the settings, so the account is one unless a case says otherwise.
	self := fake.User{ID: fake.Bot.ID, Name: fake.Bot.Name, Level: 40}
	asDeveloper := func(edit func(*fixture)) func(*fixture) {
		return func(d *fixture) { d.server.SignInAs(fake.Bot); edit(d) }
	}
	for name, test := range map[string]struct {
		ci     string
		edit   func(*fixture)
		health forge.Health
		want   string
	}{
		"the standard set-up": {standard, nil, forge.Good, "fleetdiff-wait"},
		"no waiting job":      {testJob, nil, forge.Bad, "templates/wait.yml"},
		"a job that may fail": {standard + "fleetdiff-wait: {allow_failure: true}", nil, forge.Bad, "allow_failure"},
		"a job that hides CI": {inRequests + testJob, nil, forge.Bad, "workflow"},
		"branch pipelines":    {inBranches, nil, forge.Doubtful, "pipelines: merge_request"},
		"a workflow without merge request pipelines": {
			inRequests + "workflow: {rules: [{if: $CI_COMMIT_BRANCH}]}\n" + testJob, nil, forge.Bad, "never runs"},
		"a workflow that makes exceptions": {inRequests + testJob +
			"workflow: {rules: [{if: $CI_MERGE_REQUEST_LABELS =~ /quick/, when: never}, {when: always}]}",
			nil, forge.Doubtful, "only a branch pipeline"},
		"a job for some files only": {standard + "fleetdiff-wait: {rules: [{changes: ['*.pp']}]}",
			nil, forge.Bad, "pass without it"},
		"a test that has stopped running": {standard + "lint: {script: make, rules: [{if: $CI_COMMIT_BRANCH}]}",
			nil, forge.Doubtful, "test no merge request: lint"},
		"both kinds of pipeline": {inBranches + "lint: {script: make, only: [merge_requests]}",
			nil, forge.Bad, "decide the merge without it"},
		"a CI file elsewhere": {"", func(d *fixture) {
			other := testenv.Files{"main.yml": standard, "ci/wait.yml": string(template)}
			d.server.AddProject("ops/ci", testenv.NewRepo(d.t, other))
			d.project.CIConfigPath = "main.yml@ops/ci"
		}, forge.Good, "fleetdiff-wait"},
		"skipped pipelines pass": {standard, func(d *fixture) { d.project.Group.SkippedPipelinesPass = true },
			forge.Bad, "Skipped pipelines"},
		"pipelines may fail": {standard, func(d *fixture) { d.project.PipelinesMayFail = true },
			forge.Bad, "Pipelines must succeed"},
		"the group's merge checks": {standard, func(d *fixture) {
			d.project.PipelinesMayFail, d.project.ThreadsMustBeResolved = true, false
			d.project.Group = fake.MergeChecks{PipelinesMustSucceed: true, ThreadsMustBeResolved: true}
		}, forge.Good, "All threads"},
		"a protected source branch":    {standard, protects("topic"), forge.Bad, "promote_from: 'topic'"},
		"the same in branch pipelines": {inBranches, asDeveloper(protects("topic")), forge.Bad, "topic"},
		"a protected source branch that is named": {promoting + workflow + testJob, protects("topic"),
			forge.Good, "fleetdiff-wait"},
		"a protected branch that is no source": {standard, protects("release/*"), forge.Doubtful, "'release/.*'"},
		"every ref protected":                  {standard, asDeveloper(protects("*")), forge.Bad, "promote_from: '.*'"},
		"every ref protected and named": {strings.Replace(promoting, "topic", ".*", 1) + workflow + testJob,
			asDeveloper(protects("*")), forge.Doubtful, "cannot set its status"},
		"merge trains": {standard, func(d *fixture) {
			d.project.MergeTrains = true
		}, forge.Doubtful, "train"},
		"no CI": {"", nil, forge.Doubtful, "can never merge"},
		"outside CI": {"", func(d *fixture) { d.mr.PostStatus(fake.Developer, "jenkins", "success") },
			forge.Bad, "while the bot is down"},
		"an approval rule": {testJob, premium(botRule), forge.Good, "approval rule"},
		"a rule that others can meet": {testJob,
			premium(fake.Rule{Name: "ours", Required: 1, Users: []fake.User{fake.Bot, fake.Developer}}),
			forge.Bad, "only approver"},
		"the bot counts as a reviewer": {testJob, premium(botRule, fake.Rule{Name: "All", Required: 1}),
			forge.Bad, "from 1 to 2"},
		"approvals outlive a push": {testJob, func(d *fixture) { premium(botRule)(d); d.project.KeepsApprovals = true },
			forge.Bad, "Remove all approvals"},
		"a status check":             {testJob, ultimate(true), forge.Good, "status check"},
		"a status check, unenforced": {testJob, ultimate(false), forge.Bad, "Status checks must succeed"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t, fake.NoCI, Settings{})
			d.server.SignInAs(self)
			d.project.ThreadsMustBeResolved = true
			if test.ci != "" {
				testenv.Commit(t, d.project.Dir, "CI",
					testenv.Files{".gitlab-ci.yml": test.ci, "ci/wait.yml": string(template)})
			}
			if test.edit != nil {
				test.edit(d)
			}
			expectFinding(t, d.client.CheckProject(t.Context(), d.project.Path, "main"), test.health, test.want)
		})
	}
}

func TestCheckReadsTheServerAndTheToken(t *testing.T) {
	for want, test := range map[string]struct {
		edit   func(*fixture)
		health forge.Health
	}{
		"GitLab 18.9":   {func(*fixture) {}, forge.Good},
		"17.6 or later": {func(d *fixture) { d.server.Version = "17.5.2-ee" }, forge.Bad},
		"Rotate": {func(d *fixture) {
			d.server.TokenExpires = time.Now().Format(time.DateOnly)
		}, forge.Doubtful},
		"is now ops/another": {func(d *fixture) { d.project.Rename("ops/another") }, forge.Bad},
	} {
		t.Run(want, func(t *testing.T) {
			d := newFixture(t, fake.NoCI, Settings{})
			allowed := forge.Projects{d.project.Path}
			test.edit(d)
			findings, _ := d.client.CheckServer(t.Context(), allowed)
			expectFinding(t, findings, test.health, want)
		})
	}
}
