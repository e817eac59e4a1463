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
	s.upload("a", workers(8))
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
		{requires("(label:fleet-diff>=1 -label:Fleet-Diff=MIN)"), forge.Good, ""},
		{requires(""), forge.Bad, "submittableIf = label:Fleet-Diff=MAX"},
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
	client := &Client{settings: Settings{Label: "Fleet-Diff"}}
	contains(t, manual(t), client.labelSection()+client.requirementSection()+client.accessSection(-1, 1))
}
