package ci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/server"
	"fleetdiff/internal/config"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 10 * time.Second
)

// A Wait asks the bot for its verdict on the merge request of a GitLab CI job.
type Wait struct {
	// Bot is the bot's address.
	Bot     string
	Timeout time.Duration
	Env     func(string) string
	Log     io.Writer
}

// Do reports whether the bot passes the change. Having no verdict in time is an error.
func (w *Wait) Do(ctx context.Context) (passed bool, err error) {
	address, valid := config.WebAddress(strings.TrimSpace(w.Bot))
	if !valid {
		return false, errors.New("--bot must look like https://fleetdiff.example.com")
	}
	if w.Timeout <= 0 {
		return false, errors.New("--timeout must be more than zero, such as 30m")
	}
	questions, err := questionsOf(w.Env)
	if err != nil {
		return false, err
	}
	settings := server.Settings{
		CAFile: cmp.Or(w.Env("FLEETDIFF_CA_FILE"), w.Env("CI_SERVER_TLS_CA_FILE")), ForgeTimeout: 20 * time.Second,
	}
	client, err := settings.HTTPClient()
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	route := address.JoinPath("verdicts", "gitlab")
	for _, question := range questions {
		route.RawQuery = question.Query()
		subject := fmt.Sprintf("%s!%d at %.8s", question.Project, question.Number, question.Commit)
		w.logf("asking %s about %s", address.Redacted(), subject)
		verdict, err := w.await(ctx, client, route.String())
		if err != nil {
			return false, fmt.Errorf("no verdict on %s within %s: %w", subject, w.Timeout, err)
		}
		if verdict == forge.Block {
			w.logf("the bot blocks %s; its comment on the merge request says why", subject)
			return false, nil
		}
		w.logf("the bot passes %s", subject)
	}
	return true, nil
}

// questionsOf reads a job's variables. A branch pipeline decides every open merge request from its branch.
func questionsOf(env func(string) string) ([]forge.Question, error) {
	if env("CI_COMMIT_SHA") == "" {
		return nil, errors.New(`CI_COMMIT_SHA is not set; "fleetdiff wait" is for a job of GitLab CI`)
	}
	if env("CI_MERGE_REQUEST_IID") != "" {
		p, err := mergeRequestPipeline(env)
		if err != nil {
			return nil, err
		}
		return []forge.Question{{ID: p.ID, Commit: p.Head, Target: p.Target}}, nil
	}
	open := env("CI_OPEN_MERGE_REQUESTS")
	if open == "" {
		return nil, errors.New("this pipeline has no open merge request; once it has one that passes, " +
			"the bot retries this job")
	}
	var questions []forge.Question
	for reference := range strings.SplitSeq(open, ",") {
		project, digits, _ := strings.Cut(reference, "!")
		number, err := strconv.Atoi(digits)
		if err != nil {
			return nil, fmt.Errorf("CI_OPEN_MERGE_REQUESTS is %q, which is not a list such as ops/fleet!12", open)
		}
		id := forge.ID{Project: project, Number: number}
		questions = append(questions, forge.Question{ID: id, Commit: env("CI_COMMIT_SHA")})
	}
	return questions, nil
}

var errPending = errors.New("the bot has no result for this commit yet, or does not work on this project")

// await asks until there is a pass or a block. It outlasts any failure, since the bot may be restarting.
func (w *Wait) await(ctx context.Context, client *http.Client, url string) (forge.Verdict, error) {
	var last error
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		verdict, err := ask(ctx, client, url)
		if err == nil {
			return verdict, nil
		}
		if ctx.Err() == nil && (last == nil || last.Error() != err.Error()) {
			last = err
			w.logf("waiting: %v", err)
		}
		select {
		case <-ctx.Done():
			return "", cmp.Or(last, err)
		case <-time.After(pause):
		}
	}
}

// ask believes only the exact words, so that a proxy's or a login page's 200 is no pass.
func ask(ctx context.Context, client *http.Client, address string) (forge.Verdict, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", fmt.Errorf("the bot cannot be reached: %w", cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 64))
	verdict := forge.Verdict(strings.TrimSpace(string(body)))
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the bot's answer: %w", err)
	case response.StatusCode != http.StatusOK:
		return "", fmt.Errorf("the bot's address answers with the status %d", response.StatusCode)
	case verdict == forge.Pending:
		return "", errPending
	case verdict != forge.Pass && verdict != forge.Block:
		return "", errors.New("the answer is not the bot's; check --bot, and that a proxy lets /verdicts/ through")
	}
	return verdict, nil
}

func (w *Wait) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(w.Log, "fleetdiff: "+format+"\n", args...)
}
