package gerrit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fleetdiff/bot/forge"
	"fleetdiff/internal/testkit/gerritfake"
)

func worst(findings []forge.Finding) forge.Finding {
	return slices.MaxFunc(findings, func(a, b forge.Finding) int { return int(a.Health - b.Health) })
}

func TestCheckSaysWhetherTheVoteHolds(t *testing.T) {
	s := newSite(t)
	client := s.client()
	contains(t, worst(client.CheckProject(t.Context(), project, "main")), "upload any change")
	s.Review("lead", s.upload("a", workers(8)), "", -1)
	var original gerritfake.Config
	s.Configure(func(c *gerritfake.Config) { original = *c })
	requires := func(expression string) func(*gerritfake.Config) {
		return func(c *gerritfake.Config) { c.SubmittableIf = expression }
	}
	for i, test := range []struct {
		edit   func(*gerritfake.Config)
		health forge.Health
		want   string
	}{
		{func(*gerritfake.Config) {}, forge.Good, ""},
		{requires("label:Fleet-Diff=+1,user=fleetdiff"), forge.Good, ""},
		{requires("(label:fleet-diff>=1,user=1000000 -label:Fleet-Diff=MIN)"), forge.Good, ""},
		{requires("label:Fleet-Diff=MAX"), forge.Doubtful, "anybody's vote"},
		{requires("label:Fleet-Diff=MAX,user=jenkins"), forge.Bad, "somebody else"},
		{requires("label:Fleet-Diff=MAX,user=fleetdiff or label:Code-Review=+2"), forge.Doubtful,
			"without the bot's vote"},
		{requires("not label:Fleet-Diff=MAX,user=fleetdiff"), forge.Bad, "before the bot has voted"},
		{requires("NOT (is:wip AND label:Fleet-Diff=MAX,user=fleetdiff)"), forge.Bad, "before the bot has voted"},
		{func(c *gerritfake.Config) {
			c.SubmittableIf, c.OthersMayVote = "label:Fleet-Diff=MAX", true
		}, forge.Bad, "may vote too"},
		{func(c *gerritfake.Config) { c.CopyVotes = true }, forge.Doubtful, "copyCondition"},
		{func(c *gerritfake.Config) {
			c.ApplicableIf = "-branch:refs/meta/config"
		}, forge.Doubtful, "branch:^refs/heads/.*"},
		{func(c *gerritfake.Config) { c.HiddenAccounts = true }, forge.Bad, "accounts.visibility"},
		{requires(""), forge.Bad, "submittableIf = label:Fleet-Diff=MAX,user=fleetdiff"},
		{requires("label:Fleet-Diff-Old=MAX"), forge.Bad, "no submit requirement uses"},
		{requires("-label:Fleet-Diff=MIN"), forge.Bad, "before the bot has voted"},
		{requires("NOT label:Fleet-Diff=MAX"), forge.Bad, "before the bot has voted"},
		{requires("label:Fleet-Diff>=0"), forge.Bad, "before the bot has voted"},
		{requires("label:Fleet-Diff=MAX OR label:Verified=MAX"), forge.Doubtful, "without the bot's vote"},
		{func(c *gerritfake.Config) { c.Permitted = nil }, forge.Bad, "label-Fleet-Diff = -1..+1 group"},
		{func(c *gerritfake.Config) {
			c.Values = []int{-2, -1, 0, 1, 2}
		}, forge.Doubtful, "label-Fleet-Diff = -2..+2 group"},
		{func(c *gerritfake.Config) { c.Values = nil }, forge.Bad, `[label "Fleet-Diff"]`},
	} {
		s.Configure(func(c *gerritfake.Config) { *c = original; test.edit(c) })
		if got := worst(client.CheckProject(t.Context(), project, "main")); got.Health != test.health ||
			!strings.Contains(fmt.Sprint(got), test.want) {
			t.Errorf("case %d: got %+v", i, got)
		}
	}
	s.expect(1, 0, 0)
}

func TestCheckTriesTheStream(t *testing.T) {
	s := newSite(t)
	s.AddProject("private", s.clone)
	findings, projects := s.client(s.streaming).CheckServer(t.Context(), forge.Projects{"ops/*"})
	if worst(findings).Health != forge.Good || !slices.Equal(projects, []string{project}) {
		t.Errorf("got %+v and %v", findings, projects)
	}
	s.Configure(func(c *gerritfake.Config) { c.StreamEvents = false })
	contains(t, s.client(s.streaming).stream.follow(t.Context(), func() {}, nil), "not permitted", "Service Users")
}

func TestTheManualHasTheSettingsThatCheckAsksFor(t *testing.T) {
	client := &Client{settings: Settings{Label: "Fleet-Diff", User: "fleetdiff"}}
	contains(t, manual(t), client.labelSection()+client.requirementSection()+client.accessSection(-1, 1))
}

func TestCheckTriesEachGroupAndTheVersion(t *testing.T) {
	s := newSite(t)
	s.AddAccount("remote", "From LDAP", "ldap/ops")
	s.Configure(func(c *gerritfake.Config) { c.HiddenGroups = []string{"sre team", "Service Users"} })
	check := func(group string) forge.Finding {
		client := s.client(func(c *Settings) { c.Maintainers = []string{"group:" + group} })
		findings, _ := client.CheckServer(t.Context(), forge.Projects{project})
		return worst(findings)
	}
	for group, want := range map[string]string{
		"developers": "", "Registered Users": "",
		"sre team": "visible to all", "Service Users": "visible to all", "ldap/ops": "internal group",
	} {
		if got := check(group); (got.Health == forge.Bad) != (want != "") || !strings.Contains(got.Mend, want) {
			t.Errorf("%s: got %+v", group, got)
		}
	}
	s.Configure(func(c *gerritfake.Config) { c.Version = "3.6.8" })
	contains(t, check("developers"), "3.7 or later")
}
