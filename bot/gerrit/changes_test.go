package gerrit

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/gerritfake"
	"fleetdiff/internal/testkit/testenv"
)

func TestAChangeIsReadAndFetchedBelowAContextPath(t *testing.T) {
	s := newSite(t)
	const name = "c++/é fleet"
	s.AddProject(name, s.clone)
	s.commit("main", "a", workers(8))
	s.Upload("author", name, s.clone, "main%wip")
	head := s.commit("main", "a", workers(9))
	id := forge.ID{Project: name, Number: s.Upload("lead", name, s.clone, "main")}

	client := s.client(func(c *Settings) { c.ProtectedBranches = []string{"release/*"} })
	review, err := client.Review(t.Context(), id)
	s.must(err)
	change := review.Change()
	if !change.Open || change.Head != head || change.Ref != "refs/changes/01/1/2" || change.Target != "main" ||
		change.Author.Name != "lead" || change.Owners[0].Name != "author" || change.Paused != "" {
		t.Errorf("got %+v", change)
	}
	for branch, protected := range map[string]bool{"release/1": true, "sandbox": false} {
		repository, err := client.Repository(t.Context(), name, branch)
		s.must(err)
		refs, err := git.Run(t.Context(), s.clone, repository.GitEnv(""), "ls-remote", repository.URL, change.Ref)
		s.must(err)
		if repository.Protected != protected || repository.DefaultBranch != "main" || !strings.HasPrefix(refs, head) {
			t.Errorf("%s: got %+v and %s", branch, repository, refs)
		}
	}
	if _, err := client.Review(t.Context(), forge.ID{Project: project, Number: 1}); !errors.Is(err, forge.ErrGone) {
		t.Errorf("another project's change: %v", err)
	}
}

func TestWorkInProgressCanWait(t *testing.T) {
	s := newSite(t)
	client := s.client(func(c *Settings) { c.SkipWIP = true })
	for i := range 3 {
		s.commit("main", "a", workers(10+i))
		review := s.review(client, s.Upload("author", project, s.clone, "main%wip"))
		paused := review.Change().Paused
		contains(t, paused, "work in progress")
		s.must(review.Publish(t.Context(), forge.Outcome{Stage: forge.Held, Key: fmt.Sprint(i), Reason: paused}))
	}
	s.expect(1, 0, 1)
	s.MarkReady("author", 1)
	if paused := s.read(client, 1).Paused; paused != "" {
		t.Error(paused)
	}
}

func TestARelationChainIsNamed(t *testing.T) {
	s := newSite(t)
	first := s.commit("main", "a", workers(8))
	second := s.commit(first, "b", testenv.Files{"b": ""})
	s.commit(second, "c", testenv.Files{"c": ""})
	s.Upload("author", project, s.clone, "main")
	client := s.client()
	expect := func(number int, want string) {
		t.Helper()
		if _, got, _ := strings.Cut(strings.Join(s.read(client, number).Notes, ""), ": "); got != want {
			t.Errorf("change %d: got %q, want %q", number, got, want)
		}
	}
	expect(1, "")
	expect(2, "change 1.")
	s.upload("a", workers(9))
	expect(3, "change 2, change 1 (its outdated patch set 1).")
	s.must(s.publish(client, 1, result("1", report.Changed)))
	s.must(s.Submit("lead", 1))
	expect(3, "change 2.")
}

func TestUpdatedReadsEveryPageOfTheAllowedProjects(t *testing.T) {
	s := newSite(t)
	s.Configure(func(c *gerritfake.Config) { c.QueryLimit = 2 })
	s.AddProject("ops/other/deep", s.clone)
	for i := range 6 {
		s.commit("HEAD", fmt.Sprint(i), workers(10+i))
	}
	s.Upload("author", project, s.clone, "main")
	s.commit("main", "elsewhere", workers(8))
	s.Upload("author", "ops/other/deep", s.clone, "main")
	s.Abandon("author", 2)
	hourAgo := time.Now().Add(-time.Hour).In(time.FixedZone("east", 9*3600))
	for _, test := range []struct {
		glob  string
		since time.Time
		want  []int
	}{
		{project, time.Time{}, []int{1, 3, 4, 5, 6}},
		{"ops/*", hourAgo, []int{1, 3, 4, 5, 6}},
		{"**", hourAgo, []int{1, 3, 4, 5, 6, 7}},
		{"**", time.Now().Add(time.Hour), nil},
	} {
		ids, err := s.client().Updated(t.Context(), test.glob, test.since)
		s.must(err)
		var got []int
		for _, id := range ids {
			got = append(got, id.Number)
		}
		if slices.Sort(got); !slices.Equal(got, test.want) {
			t.Errorf("%v since %v: got %v, want %v", test.glob, test.since, got, test.want)
		}
	}
}

// Other bots took two commands on one patch set for duplicates, and votes for commands.
func TestCommentsComeFromTheWebUIAndTheCommandLine(t *testing.T) {
	s := newSite(t)
	client, number := s.client(), s.upload("a", workers(8))
	first := s.read(client, number).Head
	s.Reply("author", number, "fleetdiff rerun")
	s.Reply("author", number, "fleetdiff rerun")
	s.Review("lead", number, "fleetdiff accept", +1)
	s.Review("stranger", number, "", -1)
	s.must(s.publish(client, number, result("1", report.Broken, "classes/web.yml")))
	s.upload("a", workers(9))

	comments, err := s.review(client, number).Comments(t.Context(), func(_, text string) bool {
		return strings.Contains(strings.ToLower(text), "fleet")
	})
	s.must(err)
	var got []string
	ids := map[string]bool{}
	for _, comment := range comments {
		got, ids[comment.ID] = append(got,
			fmt.Sprintf("%s: %s %t", comment.Author.Name, comment.Text, comment.Commit == first)), true
	}
	want := []string{"author: fleetdiff rerun true", "author: fleetdiff rerun true", "lead: fleetdiff accept true"}
	if slices.Sort(got); !slices.Equal(got, want) || len(ids) != 3 {
		t.Errorf("got %q with %d ids", got, len(ids))
	}
}

func TestRolesFailClosed(t *testing.T) {
	s := newSite(t)
	users := map[string]forge.User{"deleted": {ID: "7", Name: "account 7"}}
	for _, name := range []string{"author", "lead", "stranger"} {
		s.commit("main", name, workers(name))
		users[name] = s.read(s.client(), s.Upload(name, project, s.clone, "main")).Author
	}
	for _, test := range []struct {
		developers, maintainers []string
		want                    map[string]forge.Role
	}{
		{nil, nil, nil},
		{[]string{"", "developers", "An Author"}, []string{"group:lead"}, nil},
		{[]string{"author"}, []string{"lead"},
			map[string]forge.Role{"author": forge.Developer, "lead": forge.Maintainer}},
		{[]string{"group:Registered Users"}, []string{fmt.Sprintf("group:%x", "sre team")},
			map[string]forge.Role{"author": forge.Developer, "stranger": forge.Developer, "lead": forge.Maintainer}},
	} {
		client := s.client(func(c *Settings) { c.Developers, c.Maintainers = test.developers, test.maintainers })
		for name, user := range users {
			if role, err := client.Role(t.Context(), project, user); err != nil || role != test.want[name] {
				t.Errorf("%s in %q and %q: got %v, %v", name, test.developers, test.maintainers, role, err)
			}
		}
	}
	if role, err := s.client(func(c *Settings) { c.Password = "expired" }).
		Role(t.Context(), project, users["author"]); err == nil || role != forge.Outsider {
		t.Errorf("without an answer: got %v, %v", role, err)
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	s := newSite(t)
	for want, edit := range map[string]func(*Settings){
		"must look like":            func(c *Settings) { c.URL = strings.TrimPrefix(c.URL, "http://") },
		"no password in it":         func(c *Settings) { c.URL = strings.Replace(c.URL, "//", "//bot:hunter2@", 1) },
		"with its context path":     func(c *Settings) { c.URL = strings.TrimSuffix(c.URL, "/r") },
		"HTTP password or a token":  func(c *Settings) { c.Password = "hunter2" },
		"set FLEETDIFF_GERRIT_USER": func(c *Settings) { c.User = "" },
		"SSH_KEY_FILE its path":     func(c *Settings) { c.SSHKey = s.KeyFile },
		"ssh-keyscan -p":            func(c *Settings) { s.streaming(c); c.SSHKnownHosts = "" },
	} {
		settings := Settings{URL: s.URL, User: gerritfake.Bot, Password: gerritfake.Password}
		edit(&settings)
		client, err := New(settings, &http.Client{}, zerolog.Nop())
		if err == nil {
			_, err = client.Review(t.Context(), forge.ID{Project: project, Number: 1})
		}
		if contains(t, err, want); errors.Is(err, forge.ErrGone) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func TestSSHHasGerritsOwnPortByDefault(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"review": "review:29418", "review:22": "review:22", "::1": "[::1]:29418",
	} {
		if got := withSSHPort(given); got != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}

func TestALoginPageIsNotTakenForSuccess(t *testing.T) {
	s := newSite(t)
	s.onPost(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, s.URL+"/a/accounts/self", http.StatusFound)
	})
	contains(t, s.publish(s.client(), s.upload("a", workers(8)), result("1", report.Changed)), "302",
		"not from Gerrit's REST API")
}

func TestWhatIsWrittenOnBehalfOfAnotherIsNoCommand(t *testing.T) {
	s := newSite(t)
	number := s.upload("a", workers(8))
	s.ReviewOnBehalfOf("author", "lead", number, "fleetdiff accept")
	comments, err := s.review(s.client(), number).Comments(t.Context(), func(_, _ string) bool { return true })
	if err != nil || len(comments) > 0 {
		t.Errorf("got %+v (%v)", comments, err)
	}
}

func TestAProxysNotFoundTakesNobodysRoleAway(t *testing.T) {
	s := newSite(t)
	client := s.client()
	author := s.read(client, s.upload("a", workers(8))).Author
	s.Configure(func(c *gerritfake.Config) {
		c.Intercept = func(w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
			http.NotFound(w, r)
			return true
		}
	})
	if role, err := client.Role(t.Context(), project, author); err == nil {
		t.Errorf("a developer was given the role %d", role)
	}
}
