package ci_test

import (
	"testing"

	"fleetdiff/internal/testkit/gerritfake"
	"fleetdiff/internal/testkit/testenv"
)

// uploaded returns a Gerrit whose change 1 has these files, a clone of it, and the job's credentials.
func uploaded(t *testing.T, files testenv.Files) (server *gerritfake.Server, clone string, credentials []string) {
	t.Helper()
	t.Parallel()
	server, clone = gerritfake.Start(t), testenv.NewRepo(t, inventory)
	server.AddAccount("author", "An Author")
	server.AddProject("ops/fleet", clone)
	upload(t, server, clone, files)
	return server, clone, []string{"FLEETDIFF_GERRIT_URL=" + server.URL,
		"FLEETDIFF_GERRIT_USER=" + gerritfake.Bot, "FLEETDIFF_GERRIT_PASSWORD=" + gerritfake.Password}
}

func upload(t *testing.T, server *gerritfake.Server, clone string, files testenv.Files) {
	t.Helper()
	testenv.Git(t, clone, "checkout", "--quiet", "--detach", "main")
	testenv.Commit(t, clone, "Edit\n\nHosts: db1\nChange-Id: I1", files)
	server.Upload("author", "ops/fleet", clone, "main")
}

func TestAJenkinsJobFetchesItsPatchSetAndVotes(t *testing.T) {
	server, clone, credentials := uploaded(t, workers("${nothing}"))
	j := newJob(t, server.GitDir("ops/fleet"), "main", "GERRIT_PROJECT=ops/fleet", "GERRIT_BRANCH=main",
		"GERRIT_CHANGE_NUMBER=1",
		"GERRIT_PATCHSET_NUMBER=1", "GERRIT_REFSPEC=refs/changes/01/1/1",
		"GERRIT_PATCHSET_REVISION="+testenv.Git(t, clone, "rev-parse", "HEAD"))
	contains(t, j.run(1).Stderr, "will not comment")
	j.expect("db1=unchanged web1=broken")

	j.env = append(append(j.env, credentials...), "BUILD_URL=https://jenkins.example.org/job/diff/3/",
		"WORKSPACE="+j.dir)
	j.run(1)
	if len(server.Messages(1)) != 1 || len(server.Comments(1)) != 1 || server.Vote(1) != -1 {
		t.Fatalf("got the vote %d and %+v", server.Vote(1), server.Messages(1))
	}
	contains(t, server.Messages(1)[0].Text, "fleetdiff BLOCKED",
		"https://jenkins.example.org/job/diff/3/artifact/fleetdiff-report/report.html")

	upload(t, server, clone, workers(8))
	contains(t, j.run(1).Stderr, "has moved on")
	if len(server.Messages(1)) != 1 {
		t.Errorf("an outdated job posted: %+v", server.Messages(1))
	}
}

func TestAZuulJobComparesWithTheStateBeforeItsChange(t *testing.T) {
	server, clone, credentials := uploaded(t, workers(8))
	server.Configure(func(c *gerritfake.Config) { c.Permitted = nil }) // Zuul does the voting
	patchSet := testenv.Git(t, clone, "rev-parse", "HEAD")
	ahead := testenv.Branch(t, clone, "ahead", port(6432))
	j := newJob(t, clone, merge(t, clone, ahead, patchSet),
		append(credentials, "ZUUL_PROJECT=ops/fleet", "ZUUL_BRANCH=main", "ZUUL_CHANGE=1", "ZUUL_PATCHSET=1")...)
	j.git("remote", "set-url", "origin", "file:///dev/null")
	j.git("update-ref", "refs/remotes/origin/main", ahead)
	j.run(0)
	j.expect("db1=unchanged web1=changed")
	if messages := server.Messages(1); len(messages) != 1 {
		t.Fatalf("got %+v", messages)
	}
	contains(t, server.Messages(1)[0].Text, "Patch Set 1:\n\nfleetdiff OK: 1 of 2 hosts affected")

	j.git("checkout", "--quiet", ahead)
	contains(t, j.run(2).Stderr, "without change 1")
}

func TestAZuul2JobFetchesTheBranch(t *testing.T) {
	origin, topic, main := diverged(t)
	prepared := merge(t, origin, main, topic)
	j := newJob(t, origin, prepared, "ZUUL_PROJECT=ops/fleet", "ZUUL_BRANCH=main", "ZUUL_CHANGE=1", "ZUUL_PATCHSET=1",
		"ZUUL_URL=file://"+origin, "ZUUL_COMMIT="+prepared)
	j.run(0)
	j.expect("web1=changed")
}

func TestAJenkinsJobJudgesAChildAsItWouldBeRebased(t *testing.T) {
	server, clone, credentials := uploaded(t, workers(8))
	server.Configure(func(c *gerritfake.Config) { c.SubmitType, c.SubmittableIf = "REBASE_IF_NECESSARY", "" })
	child := testenv.Commit(t, clone, "Edit\n\nChange-Id: I2", port(6432))
	server.Upload("author", "ops/fleet", clone, "main")
	upload(t, server, clone, workers(9))
	if err := server.Submit("author", 1); err != nil {
		t.Fatal(err)
	}
	j := newJob(t, server.GitDir("ops/fleet"), "main", append(credentials,
		"GERRIT_PROJECT=ops/fleet", "GERRIT_BRANCH=main", "GERRIT_CHANGE_NUMBER=2", "GERRIT_PATCHSET_NUMBER=1",
		"GERRIT_REFSPEC=refs/changes/02/2/1", "GERRIT_PATCHSET_REVISION="+child)...)
	j.run(0)
	j.expect("db1=changed")
}
