package bot_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

func sharedClass(key string, port int) files {
	return files{"web.yml": fmt.Sprintf("parameters:\n  %s: %d\n", key, port)}
}

func webNode(name, key string) files {
	return files{"nodes/" + name + ".yml": "classes: [system.web]\nparameters:\n  url: http://www:${" + key + "}\n"}
}

// grantsFile returns the variable that names these grants.
func grantsFile(t *testing.T, grants string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, files{"grants.yml": grants})
	return "FLEETDIFF_GRANTS=" + filepath.Join(dir, "grants.yml")
}

// newLibrary returns the project ops/classes, and a site for each fleet that has it as a submodule.
func newLibrary(t *testing.T, grants string, fleets ...string) (library *site, users []*site) {
	t.Helper()
	bot := bottest.New(t, testenv.Binary(t), grantsFile(t, grants))
	library = addSite(t, bot, "ops/classes", sharedClass("port", 80))
	for _, name := range fleets {
		fleet := addSite(t, bot, "ops/"+name, webNode(name+"1", "port"))
		testenv.Pin(t, fleet.project.Dir, "main", "classes/system", "../classes.git", library.tip("main"))
		users = append(users, fleet)
	}
	return library, users
}

func (s *site) tip(branch string) string { return testenv.Tip(s.t, s.project.Dir, branch) }

// pin moves the library's submodule on a branch.
func (s *site) pin(branch, url, commit string) {
	s.t.Helper()
	testenv.Pin(s.t, s.project.Dir, branch, "classes/system", url, commit)
	s.project.Pushed(branch)
}

func TestALibrarysChangeGetsOneCommentForTwoFleets(t *testing.T) {
	t.Parallel()
	library, fleets := newLibrary(t, "- {projects: [ops/classes], used_by: [ops/east, 'ops/west:classes/system']}\n",
		"east", "west")
	east, west := fleets[0], fleets[1]
	library.push("main", "Move on", files{"README.md": "Words\n"})
	contains(t, testenv.Fleetdiff(t, t.TempDir(), library.Env, "check").Stdout,
		"the fleet ops/east has this library at classes/system", "reclass: 1 target; 1 evaluated")
	server := library.Serve()

	mr := library.open("port", sharedClass("port", 81))
	contains(t, library.AwaitResult(mr, "success"), "2 of 2 hosts affected", "ops/east", "ops/west", "older commit",
		"/ops/classes/-/blob/"+mr.Head()+"/web.yml#L2")

	// A fleet's move that cannot matter costs no run, and one that does brings the fleet's own gate to bear.
	east.push("main", "Add a host", files{"nodes/db1.yml": "parameters: {size: 1}\n"})
	bottest.Await(t, "a recheck", func() bool {
		return len(server.Entries("held a result against its target branch")) > 0
	})
	if runs := library.runs(); runs != 1 {
		t.Errorf("there were %d runs", runs)
	}
	west.push("main", "Protect the port", files{".fleetdiff.yml": "gate: {protected_resources: [port]}\n"})
	contains(t, library.AwaitResult(mr, "failed"), "In `ops/west`")
	if mr.Mergeable() {
		t.Error("a change that one fleet blocks can merge")
	}

	// The link also lets the fleets fetch the library, and a bump's causes lead there.
	east.pin("bump", "../classes.git", mr.Head())
	contains(t, east.AwaitResult(east.project.Open("bump"), "success"), "1 of 2 hosts affected",
		"/ops/classes/-/blob/"+mr.Head()+"/web.yml#L2")

	stranger := library.project.OpenAs(fake.Guest, library.branch("guest", sharedClass("port", 82)), "main")
	awaitSummary(t, stranger, "not a Developer")
}

func TestALibrarysFleetsAreSharedAmongShards(t *testing.T) {
	t.Parallel()
	testenv.Sandbox(t)
	library, fleets := newLibrary(t, "- {projects: [ops/classes], used_by: [ops/east, ops/gone, ops/west]}\n",
		"east", "west")
	library.Env = append(library.Env, "FLEETDIFF_SHARD_SIZE=2")
	for _, fleet := range fleets {
		content := scripted(3)
		content["show.sh"] = "cat classes/system/web.yml \"hosts/$1\"\n"
		content[".fleetdiff.yml"] += "disable: [reclass]\n"
		fleet.push("main", "Use a command", content)
	}
	server := library.Serve()
	contains(t, library.AwaitResult(library.open("port", sharedClass("port", 81)), "failed"), "6 of 6",
		"**Blocks the merge:** In `ops/gone`: Nothing could be checked: the bot cannot read the project")
	if splits := len(server.Entries("split a run")); splits != 2 {
		t.Errorf("the run was split %d times", splits)
	}
}

func TestAFleetThatCannotBeOpenedBlocksAndTheOthersReport(t *testing.T) {
	t.Parallel()
	library, fleets := newLibrary(t, "- {projects: [ops/classes], used_by: [ops/west, ops/east]}\n", "east", "west")
	west := fleets[1]
	library.Env = append(library.Env, "FLEETDIFF_POLL=1s")
	library.GitLab.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/ops/west.git/") {
			http.Error(w, "down", http.StatusBadGateway)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	library.Serve()
	mr := library.open("port", sharedClass("port", 81))
	contains(t, library.AwaitResult(mr, "failed"), "In `ops/west`: Nothing could be checked: fetching",
		"will try again", "1 of 1 host affected", "http://www:81", "not checked")

	west.push("main", "Only comment", files{".fleetdiff.yml": "{gate: {comment_only: true}, disable: [reclass]}\n"})
	library.GitLab.Intercept(nil)
	awaitSummary(t, mr, "In `ops/west`: Nothing could be checked: found no")
	if contains(t, library.AwaitResult(mr, "failed"), "http://www:81"); mr.Mergeable() {
		t.Error("a change that one fleet has not checked can merge")
	}

	west.push("main", "Mend the settings", files{".fleetdiff.yml": "{}\n"})
	contains(t, library.AwaitResult(mr, "success"), "2 of 2 hosts affected")
}

func TestADependsOnPairGoesFromBlockedToMerged(t *testing.T) {
	t.Parallel()
	library, fleets := newLibrary(t, "- {projects: [ops/classes], used_by: [ops/east]}\n", "east")
	east := fleets[0]
	east.Serve()
	both := func(port int) files {
		return files{"web.yml": fmt.Sprintf("parameters:\n  port: 80\n  listen: %d\n", port)}
	}
	first := library.open("listen", both(8080))
	second := east.open("listen", webNode("east1", "listen"))
	contains(t, east.AwaitResult(second, "failed"), "1 broken")

	second.Describe(fmt.Sprintf("Depends-On: %s/ops/classes/-/merge_requests/%d\n", east.GitLab.URL, first.IID))
	awaitSummary(t, second, "http://www:8080")
	contains(t, east.AwaitResult(second, "failed"), "ops/classes!1", "has not merged yet")
	contains(t, answered(t, second, fake.Maintainer, "fleetdiff accept"), "did not accept")

	library.push("listen", "Another port", both(8443))
	awaitSummary(t, second, "http://www:8443")
	if library.AwaitResult(first, "success"); second.Merge() || !first.Merge() {
		t.Fatal("the library's change, and only that, should merge now")
	}

	// The fleet still pins the old commit, so its change is as broken as it was without the other.
	awaitSummary(t, second, "1 broken")
	east.pin("listen", "../classes.git", library.tip("main"))
	if contains(t, east.AwaitResult(second, "success"), "http://www:8443"); !second.Merge() {
		t.Error("the fleet's change should merge now")
	}
}

func TestADependencysAuthorMustBeTrustedToo(t *testing.T) {
	t.Parallel()
	library, fleets := newLibrary(t, "- {projects: [ops/east], fetch: [ops/classes]}\n", "east")
	east := fleets[0]
	east.Env = append(east.Env, "FLEETDIFF_PROJECTS=ops/east")
	east.Serve()
	theirs := library.project.OpenFromFork(fake.Stranger, library.branch("fork", sharedClass("port", 81)))
	east.branch("ours", files{"README.md": "Words\n"})
	east.push("ours", "Use it\n\nDepends-On: classes!1", nil)
	ours := east.project.Open("ours")
	awaitSummary(t, ours, "depends on `ops/classes!1`, which comes from a fork")

	acknowledged(t, ours, fake.Developer, "fleetdiff rerun")
	contains(t, east.AwaitResult(ours, "failed"), "http://www:81")
	next := library.push("fork", "Something else", sharedClass("port", 82))
	awaitSummary(t, ours, "read commit `"+next[:8])

	theirs.Close()
	awaitSummary(t, ours, "closed without merging")
	if ours.Mergeable() {
		t.Error("a change whose dependency was closed can merge")
	}
}

func TestAModulesBranchOfTheSameNameIsWaitedFor(t *testing.T) {
	t.Parallel()
	library, _ := newLibrary(t, "- {projects: [ops/east], fetch: [ops/classes]}\n")
	library.Env = append(library.Env, "FLEETDIFF_PROJECTS=ops/east")
	content := webNode("east1", "port")
	content[".fleetdiff.yml"] = "{disable: [puppet], reclass: {}}\n"
	content["Puppetfile"] = "mod 'system', git: '" + library.GitLab.URL + "/ops/classes.git', " +
		"branch: :control_branch, install_path: 'classes'\n"
	east := addSite(t, library.Bot, "ops/east", content)
	east.Serve()
	library.branch("topic", sharedClass("port", 81))
	mr := east.open("topic", files{"README.md": "Words\n"})
	contains(t, east.AwaitResult(mr, "failed"), "system:topic", "http://www:81")

	testenv.Git(t, library.project.Dir, "merge", "--quiet", "topic")
	library.project.Pushed("main")
	contains(t, east.AwaitResult(mr, "success"), "0 of 1 host")
}

// A recorder keeps the paths and the credentials that a server was sent.
type recorder struct {
	mu   sync.Mutex
	seen []string
}

func (r *recorder) note(request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	credentials := request.Header.Get("Authorization") + request.Header.Get("Private-Token")
	r.seen = append(r.seen, request.URL.Path+" "+credentials)
}

func (r *recorder) intercept(w http.ResponseWriter, request *http.Request, next http.Handler) {
	r.note(request)
	next.ServeHTTP(w, request)
}

func (r *recorder) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.seen, "\n")
}

func TestAnEditedGitmodulesReachesOnlyWhatIsAllowed(t *testing.T) {
	t.Parallel()
	var own, second recorder
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		second.note(r)
		http.Redirect(w, r, "/followed", http.StatusFound)
	}))
	t.Cleanup(other.Close)
	library, fleets := newLibrary(t, "", "east")
	east, forge := fleets[0], library.GitLab.URL
	east.Env = append(east.Env, "FLEETDIFF_PROJECTS=ops/east", grantsFile(t, fmt.Sprintf(
		"- {projects: [ops/east], fetch: [ops/classes, 'ops/open/*', '%s/allowed/*'], "+
			"puppet: {repositories: [{url: '%s/ops/data.git', path: /srv/private}]}}\n"+
			"- {projects: [ops/data], used_by: [ops/east]}\n", other.URL, forge)))
	secrets := testenv.NewRepo(t, files{"web.yml": "parameters:\n  port: words-of-another-project\n"})
	testenv.Branch(t, secrets, "open", sharedClass("port", 1))
	east.GitLab.AddProject("hr/salaries", secrets).Open("open")
	east.GitLab.AddProject("ops/data", secrets)
	east.GitLab.AddProject("ops/open/moved", secrets).Rename("hr/moved")
	east.GitLab.Intercept(own.intercept)
	east.Serve()

	commit := testenv.Tip(t, secrets, "main")
	attempt := func(branch, url string) {
		east.pin(branch, url, commit)
		mr := east.project.Open(branch)
		mr.Describe("Depends-On: hr/salaries!1\n")
		awaitSummary(t, mr, "in no linked repository")
		summary := east.AwaitResult(mr, "failed")
		contains(t, summary, "classes/system", "could not be read")
		if strings.Contains(summary+east.Report(mr), "words-of") {
			t.Errorf("%s was read:\n%s", url, summary)
		}
	}
	for i, url := range []string{
		"../../hr/salaries.git", forge + "/hr/salaries.git", "git@127.0.0.1:hr/salaries.git", secrets, "../data.git",
		forge + "/ops/open/../../hr/salaries.git", "../open/moved.git", "../classes.git",
		other.URL + "/ops/classes.git", other.URL + "/allowed/../ops/classes.git",
	} {
		attempt(fmt.Sprint("try-", i), url)
	}
	for _, path := range []string{"salaries", "moved.git", "data.git"} {
		if strings.Contains(own.String(), path) {
			t.Errorf("the forge was asked for %s", path)
		}
	}
	if second.String() != "" {
		t.Errorf("the second server was sent:\n%s", &second)
	}

	attempt("allowed", other.URL+"/allowed/classes.git")
	for line := range strings.SplitSeq(second.String(), "\n") {
		if line != "/allowed/classes.git/info/refs " {
			t.Errorf("an allowed server was sent %q: want no credentials, and no redirect followed", line)
		}
	}
}
