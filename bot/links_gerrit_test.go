package bot_test

import (
	"fmt"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/gerritfake"
	"fleetdiff/internal/testkit/testenv"
)

// A gerritSite has the library ops/classes, and fleets that have it as a submodule.
type gerritSite struct {
	*gerritfake.Server
	t    *testing.T
	dirs map[string]string
}

func newGerritSite(t *testing.T, fleets ...string) *gerritSite {
	t.Helper()
	s := &gerritSite{Server: gerritfake.Start(t), t: t, dirs: map[string]string{}}
	s.AddAccount("developer", "A Developer", "developers")
	s.dirs["classes"] = testenv.NewRepo(t, sharedClass("port", 80))
	for _, name := range fleets {
		s.dirs[name] = testenv.NewRepo(t, webNode(name+"1", "port"))
		testenv.Pin(t, s.dirs[name], "main", "classes/system", "../classes", testenv.Tip(t, s.dirs["classes"], "main"))
	}
	for name, dir := range s.dirs {
		s.AddProject("ops/"+name, dir)
	}
	bot := bottest.Start(t, []string{
		"FLEETDIFF_PROJECTS=ops/*", "FLEETDIFF_DATA_DIR=" + t.TempDir(), "FLEETDIFF_DEBOUNCE=0s",
		"FLEETDIFF_GERRIT_URL=" + s.URL, "FLEETDIFF_GERRIT_USER=" + gerritfake.Bot,
		"FLEETDIFF_GERRIT_PASSWORD=" + gerritfake.Password, "FLEETDIFF_GERRIT_DEVELOPERS=group:developers",
		grantsFile(t, "- {projects: [ops/classes], used_by: [ops/"+strings.Join(fleets, ", ops/")+"]}\n"),
	}, testenv.Binary(t), "serve")
	s.Configure(func(c *gerritfake.Config) { c.Webhook, c.SubmitWholeTopic = bot.URL+"/hooks/gerrit", true })
	return s
}

func changeID(project string) string { return fmt.Sprintf("I%040x", project) }

// upload makes a patch set of a project's one change, which pins a commit of the library if one is given.
func (s *gerritSite) upload(project, footer, pin string, edit files) (number int, commit string) {
	s.t.Helper()
	dir := s.dirs[project]
	testenv.Git(s.t, dir, "checkout", "--quiet", "-B", "work", "main")
	if pin != "" {
		testenv.Git(s.t, dir, "update-index", "--cacheinfo", "160000,"+pin+",classes/system")
	}
	commit = testenv.Commit(s.t, dir, "Edit\n\n"+footer+"Change-Id: "+changeID(project), edit)
	return s.Upload("developer", "ops/"+project, dir, "main"), commit
}

// await waits until the bot's vote is in, and its last message has a text.
func (s *gerritSite) await(change, vote int, text string) (message string) {
	s.t.Helper()
	bottest.Await(s.t, fmt.Sprintf("the vote %+d and a message with %s", vote, text), func() bool {
		for _, posted := range s.Messages(change) {
			if strings.Contains(posted.Text, "fleetdiff") {
				message = posted.Text
			}
		}
		return s.Vote(change) == vote && strings.Contains(message, text)
	})
	return message
}

func TestALibrarysChangeOnGerrit(t *testing.T) {
	t.Parallel()
	s := newGerritSite(t, "east", "west")
	change, _ := s.upload("classes", "", "", sharedClass("port", 81))
	contains(t, s.await(change, +1, "2 of 2 hosts affected"), "ops/east", "ops/west")
	if messages := s.Messages(change); len(messages) != 1 {
		t.Errorf("there are %d messages", len(messages))
	}
	testenv.Commit(t, s.dirs["west"], "Protect the port",
		files{".fleetdiff.yml": "gate: {protected_resources: [port]}\n"})
	s.Push("developer", "ops/west", s.dirs["west"], "main")
	s.await(change, -1, "In `ops/west`")
}

func TestADependsOnPairOnGerrit(t *testing.T) {
	t.Parallel()
	s := newGerritSite(t, "east")
	first, commit := s.upload("classes", "", "", files{"web.yml": "parameters:\n  port: 80\n  listen: 8080\n"})
	second, _ := s.upload("east", "Depends-On: "+changeID("classes")+"\n", commit, webNode("east1", "listen"))
	contains(t, s.await(second, -1, "has not merged yet"), "ops/classes~1", "http://www:8080")
	if s.await(first, +1, "affected"); s.Submit("developer", second) == nil {
		t.Fatal("the fleet's change was submitted first")
	}
	must(t, s.Submit("developer", first))
	s.await(second, +1, "http://www:8080")
	must(t, s.Submit("developer", second))
}

func TestATopicThatIsSubmittedWholeIsJudgedWhole(t *testing.T) {
	t.Parallel()
	s := newGerritSite(t, "east")
	first, commit := s.upload("classes", "", "", sharedClass("listen", 8080))
	second, _ := s.upload("east", "", "", webNode("east1", "listen"))
	s.await(first, -1, "1 broken")
	s.SetTopic("developer", first, "rename")
	s.SetTopic("developer", second, "rename")
	s.await(first, +1, "ops/east~2")

	// Submitting both would not move the submodule, so the fleet's change must.
	s.await(second, -1, "stays at a commit without it")
	s.upload("east", "", commit, webNode("east1", "listen"))
	s.await(second, +1, "ops/classes~1")

	s.SetTopic("developer", second, "")
	s.await(first, -1, "1 broken")
	s.SetTopic("developer", second, "rename")
	s.await(first, +1, "ops/east~2")
	s.await(second, +1, "ops/classes~1")
	must(t, s.Submit("developer", second))
}

func TestATopicEndsTheWaitOfChangesThatDependOnEachOther(t *testing.T) {
	t.Parallel()
	s := newGerritSite(t, "east")
	first, commit := s.upload("classes", "Depends-On: "+changeID("east")+"\n", "", sharedClass("listen", 8080))
	second, _ := s.upload("east", "Depends-On: "+changeID("classes")+"\n", commit, webNode("east1", "listen"))
	s.await(second, -1, "none can merge: `ops/east~2 → ops/classes~1 → ops/east~2`")
	s.SetTopic("developer", first, "rename")
	s.SetTopic("developer", second, "rename")
	s.await(first, +1, "ops/east~2")
	s.await(second, +1, "ops/classes~1")
	must(t, s.Submit("developer", second))
}

func TestAPrivateChangeIsNotMounted(t *testing.T) {
	t.Parallel()
	s := newGerritSite(t, "east")
	first, _ := s.upload("classes", "", "", sharedClass("port", 31337))
	s.MarkPrivate("developer", first)
	footer := fmt.Sprintf("Depends-On: %s/c/ops/classes/+/%d\n", s.URL, first)
	second, _ := s.upload("east", footer, "", files{"README": ""})
	if message := s.await(second, -1, "is private"); strings.Contains(message, "www:31337") {
		t.Error(message)
	}
}
