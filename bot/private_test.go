package bot_test

import (
	"fmt"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

// newPrivateData returns ops/data, on which the bot does not work, and a Salt fleet that has it as private pillars.
// All that the fleet's readers must not learn has "classified" in it.
func newPrivateData(t *testing.T, moreGrants string) (data, fleet *site) {
	t.Helper()
	testenv.Sandbox(t)
	testenv.Program(t, "salt-call")
	bot := bottest.New(t, testenv.Binary(t), "FLEETDIFF_PROJECTS=ops/east")
	url := strings.Replace(bot.GitLab.URL, "://", "://oauth2:"+fake.Token+"@", 1) + "/ops/data.git"
	bot.Env = append(bot.Env, grantsFile(t, moreGrants+
		fmt.Sprintf("- {projects: [ops/east], salt: {repositories: [{url: '%s', path: /srv/private}]}}\n", url)))
	data = addSite(t, bot, "ops/data", files{"site.sls": "greeting: classified-one\n", "classified.txt": "1\n"})
	fleet = addSite(t, bot, "ops/east", files{
		".fleetdiff.yml":  "salt: {pillar_roots: {base: [pillar, /srv/private]}}\n",
		"grains/web1.yml": "role: web\n",
		"pillar/top.sls":  "base: {'*': [all, site]}\n",
		"pillar/all.sls":  "port: 80\n",
	})
	data.project.PipelinesMayFail = true
	bot.Serve()
	return data, fleet
}

// awaitDiscreet waits for a result with a text, and fails if anything that the bot shows gives private data away.
func (s *site) awaitDiscreet(mr *fake.MergeRequest, state, text string) {
	s.t.Helper()
	awaitSummary(s.t, mr, text)
	s.AwaitResult(mr, state)
	shown := fmt.Sprint(mr.BotComments(), mr.Status(), s.Report(mr))
	if strings.Contains(shown, "classified") || strings.Contains(shown, fake.Token) {
		s.t.Errorf("private data is shown:\n%s", shown)
	}
	if mr.Mergeable() != (state == "success") {
		s.t.Errorf("the status is %s, and the merge does not follow it", state)
	}
}

func TestADependencyOnPrivateDataIsWaitedForAndNotShown(t *testing.T) {
	t.Parallel()
	data, east := newPrivateData(t, "")
	theirs := data.open("classified-plan", files{
		"site.sls":       "greeting: classified-two\nmotto: classified-three\n",
		"classified.txt": "2\n", "classified-too.sls": "a: classified-four\n",
	})
	theirs.Describe("Depends-On: classified-ticket\n")
	east.branch("port", files{"pillar/all.sls": "port: 81\n"})
	east.push("port", "Use it\n\nDepends-On: ops/data!1", nil)
	ours := east.project.Open("port")
	east.awaitDiscreet(ours, "failed", "`ops/data!1`, which has not merged yet")
	contains(t, east.AwaitResult(ours, "failed"), "greeting", "motto", "81")
	contains(t, answered(t, ours, fake.Maintainer, "fleetdiff accept"), "did not accept")

	// Errors quote source, and name files.
	data.push("classified-plan", "Break it", files{"site.sls": "greeting: [classified-five\nmotto: {{ classified }\n"})
	east.awaitDiscreet(ours, "failed", "1 broken")
	data.push("main", "Get in the way", files{"classified.txt": "3\n"})
	east.awaitDiscreet(ours, "failed", "conflicts")
	contains(t, answered(t, ours, fake.Maintainer, "fleetdiff accept"), "did not accept")

	data.branch("classified-plan", files{"site.sls": "greeting: classified-two\n"})
	if !theirs.Merge() {
		t.Fatal("the private change did not merge")
	}
	east.awaitDiscreet(ours, "success", "1 of 1 host affected")
}

// The path of used_by would put the data among the fleet's own files, which any pillar can print.
func TestPrivateDataIsMountedOnlyWhereItIsHidden(t *testing.T) {
	t.Parallel()
	data, east := newPrivateData(t, "- {projects: [ops/data], used_by: ['ops/east:pillar/private']}\n")
	data.open("next", files{"site.sls": "motto: classified-two\n"})
	east.branch("use", files{"pillar/top.sls": "base: {'*': [all, site, private.site]}\n"})
	east.push("use", "Use it\n\nDepends-On: ops/data!1", nil)
	east.awaitDiscreet(east.project.Open("use"), "failed", "has not merged yet")
}
