package ci_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

// A scriptedBot gives its answers in turn, and then the last for ever. A number is a status, and "" a hang-up.
type scriptedBot struct {
	answers []string
	mu      sync.Mutex
	asked   []string
}

func (b *scriptedBot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	answer := b.answers[min(len(b.asked), len(b.answers)-1)]
	b.asked = append(b.asked, r.URL.RequestURI())
	if answer == "" {
		panic(http.ErrAbortHandler)
	}
	if status, err := strconv.Atoi(answer); err == nil {
		http.Error(w, "pass", status)
		return
	}
	_, _ = io.WriteString(w, answer+"\n")
}

func TestWaitPassesOnlyOnTheBotsWord(t *testing.T) {
	t.Parallel()
	head, merge := strings.Repeat("a", 40), strings.Repeat("b", 40)
	request := map[string]string{
		"CI_COMMIT_SHA": merge, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": head, "CI_MERGE_REQUEST_IID": "7",
		"CI_MERGE_REQUEST_PROJECT_PATH": "ops/fleet", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "a&b",
	}
	branch := map[string]string{"CI_COMMIT_SHA": head, "CI_OPEN_MERGE_REQUESTS": "ops/fleet!7,ops/fleet!8"}
	question := func(number, more string) string {
		return "/bot/verdicts/gitlab?change=" + number + "&commit=" + head + "&project=ops%2Ffleet" + more
	}
	ofRequest := []string{question("7", "&target=a%26b")}
	for name, test := range map[string]struct {
		env     map[string]string
		answers []string
		exit    int
		says    string
		asks    []string
	}{
		"a pass after a restart": {request, []string{"pending", "", "502", "pass"}, 0, "passes ops/fleet!7", ofRequest},
		"a block":                {request, []string{"block"}, 1, "blocks ops/fleet!7", ofRequest},
		"no result":              {request, []string{"pending"}, 2, "no verdict on ops/fleet!7", nil},
		"a login page":           {request, []string{"<p>Your password, please"}, 2, "no verdict", nil},
		"a proxy's error":        {request, []string{"503"}, 2, "no verdict", nil},
		"one of a branch's two merge requests": {
			branch, []string{"pass", "block"}, 1, "blocks ops/fleet!8", []string{question("7", ""), question("8", "")},
		},
		"no merge request": {map[string]string{"CI_COMMIT_SHA": head}, []string{"pass"}, 2,
			"no open merge request", nil},
		"no CI job": {nil, []string{"pass"}, 2, "a job of GitLab CI", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bot := &scriptedBot{answers: test.answers}
			server := httptest.NewServer(bot)
			defer server.Close()
			env := testenv.OutsideCI()
			for name, value := range test.env {
				env = append(env, name+"="+value)
			}
			timeout := "3m"
			if test.exit == 2 {
				timeout = "1s"
			}
			got := testenv.Fleetdiff(t, t.TempDir(), env, "wait", "--bot", server.URL+"/bot/", "--timeout", timeout)
			if got.Exit != test.exit || !strings.Contains(got.Stderr, test.says) {
				t.Errorf("want the exit status %d and %q, got %+v", test.exit, test.says, got)
			}
			server.Close()
			if test.asks != nil && !slices.Equal(slices.Compact(bot.asked), test.asks) {
				t.Errorf("asked %q, want %q", bot.asked, test.asks)
			}
		})
	}
}
