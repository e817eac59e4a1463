package gitlab

import (
	"slices"
	"testing"

	"fleetdiff/bot/forge"
	fake "fleetdiff/internal/testkit/gitlabfake"
)

var botRule = fake.Rule{Name: "fleetdiff", Required: 1, Users: []fake.User{fake.Bot}}

func TestTheBotApprovesWhileItsVerdictPasses(t *testing.T) {
	d := newFixture(t, fake.BranchPipelines, Settings{})
	d.server.Tier, d.project.Rules = fake.Premium, []fake.Rule{botRule}
	for _, outcome := range []forge.Outcome{running, passed, passed, blocked, passed, running} {
		d.settle(outcome)
		d.mr.PostStatus(fake.Developer, "fleetdiff !1", "success")
		d.expectMergeable(outcome.Report == passed.Report, "with an approval rule and a forged status")
	}
}

func TestTheBotApprovesOnlyAfterAPushHasResetApprovals(t *testing.T) {
	d := newFixture(t, fake.BranchPipelines, Settings{})
	d.server.Tier, d.project.Rules = fake.Premium, []fake.Rule{botRule}
	done := d.mr.SyncApprovals()
	if err := d.try(d.mr, passed); err == nil || len(d.mr.Approvals()) > 0 {
		t.Errorf("the bot did not wait: %v", err)
	}
	done()
	d.settle(passed)
	d.expectMergeable(true, "after the reset")
}

func TestTheBotNeverApprovesWhereNoRuleOfTheProjectNamesIt(t *testing.T) {
	d := newFixture(t, fake.BranchPipelines, Settings{})
	anyone := fake.Rule{Name: "All members", Required: 1}
	d.server.Tier, d.project.Rules = fake.Premium, []fake.Rule{anyone}
	d.publish(passed)
	d.mr.OverrideRules(anyone, botRule) // the author's way to have the bot count as a reviewer
	d.publish(passed)
	if approvals := d.mr.Approvals(); len(approvals) > 0 {
		t.Errorf("approved by %v", approvals)
	}
}

func TestTheBotAnswersItsOwnStatusCheckAlone(t *testing.T) {
	d := newFixture(t, fake.BranchPipelines, Settings{})
	d.server.Tier = fake.Ultimate
	d.project.StatusChecks = []fake.StatusCheck{
		{Name: "Security", URL: "https://scanner.example.invalid/hooks/gitlab"},
		{Name: "FleetDiff", URL: "https://fleetdiff.example.invalid/hooks/gitlab"},
	}
	var got []string
	for _, outcome := range []forge.Outcome{running, blocked, passed, running} {
		d.publish(outcome)
		got = append(got, d.mr.StatusCheck(1)+" "+d.mr.StatusCheck(2))
	}
	if want := []string{"pending pending", "pending failed", "pending passed",
		"pending pending"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
