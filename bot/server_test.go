package bot_test

import (
	"encoding/pem"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

func TestReportsAreServedUntilTheyExpire(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_RETENTION=1s")
	server := s.Serve()
	mr := s.open("topic", files{"classes/db.yml": "parameters:\n  size: 2\n  admin_password: correct-horse\n"})
	comment := s.AwaitResult(mr, "success")
	link := mr.Status().URL
	path := strings.TrimPrefix(link, bottest.PublicURL)
	status, header, page := server.Get(path)
	if contains(t, comment, link); status != http.StatusOK ||
		!strings.Contains(header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("the report's page has the status %d and the headers %v", status, header)
	}
	contains(t, page, "1 of 3 hosts")
	_, _, metrics := server.Get("/metrics")
	contains(t, metrics, `fleetdiff_run_seconds_count{result="passed"} 1`,
		`fleetdiff_queue_wait_seconds_count{task="reconcile"}`,
		`fleetdiff_webhooks_total{code="200",forge="gitlab"}`, "fleetdiff_cache_lookups_total",
		"fleetdiff_queue_length")
	for _, secret := range []string{"correct-horse", fake.Token, fake.WebhookSecret} {
		if strings.Contains(comment+page+metrics+server.Log()+s.Report(mr), secret) {
			t.Errorf("%s got out", secret)
		}
	}
	if run := server.Entries("finished a run")[0]; run.Project != "ops/fleet" || run.Change != 1 || run.Run == "" ||
		strings.Contains(server.Log(), filepath.Base(path)) {
		t.Errorf("the log should name the run, but not its report's address: %+v", run)
	}
	for _, wrong := range []string{path[:len(path)-1], "/reports/%00", "/reports/%ff.json"} {
		if status, _, _ := server.Get(wrong); status != http.StatusNotFound {
			t.Errorf("%s has the status %d", wrong, status)
		}
	}

	s.branch("topic", webPort(81))
	s.AwaitResult(mr, "success")
	bottest.Await(t, "the old report to go", func() bool {
		status, _, _ := server.Get(path)
		return status == http.StatusNotFound
	})
	contains(t, s.Report(mr), `"web1"`) // that of an open change stays
}

func TestCommentSaysHowTheEffectDiffersFromTheLastRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.Serve()
	mr := s.open("topic", webPort(81))
	if first := s.AwaitResult(mr, "success"); strings.Contains(first, "last run") {
		t.Errorf("a first run has no last one:\n%s", first)
	}
	s.push("topic", "Break the database", breaksDB)
	contains(t, s.AwaitResult(mr, "failed"), "last run")
}

func TestWebhookLimits(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.Serve()
	for _, hook := range []struct {
		body   string
		status int
	}{
		{`{"object_kind": "wiki_page"}`, http.StatusOK},
		{`{"object_kind": "push", "padding": "` + strings.Repeat("x", 1<<20) + `"}`, http.StatusOK},
		{`object_kind=push`, http.StatusBadRequest},
		{strings.Repeat("[", 100_000), http.StatusBadRequest},
	} {
		if status, err := fake.PostHook(s.HookURL(), fake.WebhookSecret, "Push Hook",
			[]byte(hook.body)); status != hook.status {
			t.Errorf("%.40s got %d (%v), want %d", hook.body, status, err, hook.status)
		}
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.HookURL(),
		strings.NewReader(strings.Repeat(" ", 25<<20+1)))
	must(t, err)
	request.Header.Set("Expect", "100-continue")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	if must(t, response.Body.Close()); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a body past the limit got %d", response.StatusCode)
	}
}

func TestPrivateCAAndSecretsInFiles(t *testing.T) {
	t.Parallel()
	gitlab, dir := fake.NewTLS(t), t.TempDir()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gitlab.Certificate()}))
	testenv.Write(t, dir, files{"token": "\ufeff" + fake.Token + "\r\n",
		"our ca.pem": "\ufeff" + strings.ReplaceAll(certificate, "\n", "\r\n")})
	s := &site{t: t, Bot: bottest.On(t, gitlab, testenv.Binary(t), "FLEETDIFF_GITLAB_TOKEN=",
		"FLEETDIFF_GITLAB_TOKEN_FILE="+dir+"/token",
		"FLEETDIFF_CA_FILE="+dir+"/our ca.pem"), project: gitlab.AddProject("ops/fleet", testenv.NewRepo(t, inventory))}
	s.Serve()
	contains(t, s.AwaitResult(s.open("topic", webPort(81)), "success"), "2 of 3 hosts")
}

func TestWrongSettingsAreNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	host := strings.TrimPrefix(s.GitLab.URL, "http://")
	for setting, want := range map[string]string{
		"PROJECTS=":                      "FLEETDIFF_PROJECTS is not set",
		"PROJECTS=ops/[":                 "not a valid glob",
		"GITLAB_URL=":                    "set FLEETDIFF_GITLAB_URL",
		"GITLAB_URL=" + host:             "must look like https://",
		"GITLAB_WEBHOOK_SECRET=":         "FLEETDIFF_GITLAB_WEBHOOK_SECRET is not set",
		"GITLAB_TOKEN_FILE=/nonexistent": "FLEETDIFF_GITLAB_TOKEN_FILE: FLEETDIFF_GITLAB_TOKEN is set too",
		"POLL=60":                        "FLEETDIFF_POLL is not valid",
		"SANDBOX=no":                     "must be on or off",
		"CA_FILE=" + s.project.Dir + "/nodes/db1.yml":     "holds no certificate",
		"DATABASE_URL=mysql://bot:hunter2@" + host + "/x": "must look like postgres://",
	} {
		got := testenv.Fleetdiff(t, t.TempDir(), append(s.Env[:len(s.Env):len(s.Env)], "FLEETDIFF_"+setting), "serve")
		if got.Exit != 2 || !strings.Contains(got.Stderr, want) || strings.Contains(got.Stderr, "hunter2") {
			t.Errorf("%s: exit status %d, %s", setting, got.Exit, got.Stderr)
		}
	}
}
