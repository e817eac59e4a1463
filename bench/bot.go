package main

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/words"
)

var botRows = []row{{name: "bot-comment", run: botComment}, {name: "bot-webhooks", run: botWebhooks}}

// botComment times a new server, with no mirror yet, from a merge request's webhook to its comment.
func botComment(b *bench) ([]result, error) {
	repo, err := copies.repo(b, 64)
	if err != nil {
		return nil, err
	}
	var waits []usage
	for range b.runs {
		if err := b.withBot(func(bot *bottest.Bot) {
			project := bot.GitLab.AddProject("ops/model", repo)
			bot.Serve()
			time.Sleep(time.Second) // past the poll at start-up
			var opened atomic.Pointer[time.Time]
			bot.GitLab.DeliverHooks(func() []time.Duration {
				opened.CompareAndSwap(nil, new(time.Now()))
				return []time.Duration{0}
			})
			mr := project.Open("seed")
			for len(bottest.Summaries(mr)) == 0 && time.Since(*opened.Load()) < bottest.Patience {
				time.Sleep(2 * time.Millisecond)
			}
			waits = append(waits, usage{Wall: time.Since(*opened.Load())})
			bot.AwaitResult(mr, "failed")
		}); err != nil {
			return nil, err
		}
	}
	diffed, _, diffErr := b.diff("reclass: `seed` on 64 nodes", repo, "", "seed")
	fetched, _, err := b.measure(command{line: []string{"git", "clone", "--quiet", "--bare", "file://" + repo,
		b.path("clone")}})
	return []result{{
		work: "The bot, from webhook to comment, `seed` on 64 nodes", peer: "`fleetdiff diff` and a fetch",
		ours: medianOf(waits), theirs: usage{Wall: diffed.Wall + fetched.Wall}, targets: []target{atMostTheTime(2)},
		note: "The forge is the tests' GitLab fake, on the same cores.",
	}}, cmp.Or(diffErr, err)
}

// botWebhooks sends events for many merge requests at a steady rate, whether or not earlier ones have been answered.
func botWebhooks(b *bench) ([]result, error) {
	const perSecond, changes = 200, 500
	total := perSecond * b.size(30, 3)
	repo, err := copies.repo(b, 64)
	if err != nil {
		return nil, err
	}
	answers := make([]time.Duration, total)
	var refused atomic.Int64
	err = b.withBot(func(bot *bottest.Bot) {
		bot.GitLab.AddProject("ops/model", repo)
		bot.Serve()
		var senders sync.WaitGroup
		start := time.Now()
		for i := range total {
			due := start.Add(time.Duration(i) * time.Second / perSecond)
			time.Sleep(time.Until(due))
			senders.Go(func() {
				body := fmt.Appendf(nil,
					`{"object_kind": "merge_request", "project": {"path_with_namespace": "ops/model"}, `+
						`"object_attributes": {"iid": %d}}`, i%changes+1)
				if status, _ := gitlabfake.PostHook(bot.HookURL(), gitlabfake.WebhookSecret, "Merge Request Hook",
					body); status != http.StatusOK {
					refused.Add(1)
				}
				answers[i] = time.Since(due)
			})
		}
		senders.Wait()
	})
	slices.Sort(answers)
	return []result{{
		work: fmt.Sprintf("%s webhooks at %d a second, on SQLite", words.Number(total), perSecond),
		ours: usage{Wall: answers[total*99/100]},
		targets: []target{fact("each stored and answered within 1 s", refused.Load() == 0 &&
			answers[total-1] < time.Second)},
		note: "The time is the 99th percentile of the answers. The bot works off the events meanwhile.",
	}}, err
}
