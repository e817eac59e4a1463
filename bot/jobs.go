package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
)

// Each kind of work has a queue of its own, so that talking to the forge never
// waits for a run, nor a small run for the shards of a large one.
const (
	reconcileQueue = "reconcile"
	runQueue       = "run"
	shardQueue     = "shard"
	warmQueue      = "warm"
	pendingQueue   = "pending"

	reconcileWorkers = 8
)

// The priorities of jobs.
const (
	urgent     = 1 // for an event
	soon       = 2 // for what the bot has found out by itself
	background = 3 // for what nobody is waiting for
)

const (
	reconcileTask = "reconcile"
	pollTask      = "poll"
	branchTask    = "branch"
	warmTask      = "warm"
	recheckTask   = "recheck"
	runTask       = "run"
	shardTask     = "shard"
	pendingTask   = "pending"
)

func reconcileJobs(priority int, keys ...store.Key) []store.Job {
	jobs := make([]store.Job, len(keys))
	for i, key := range keys {
		jobs[i] = store.Job{Task: reconcileTask, Key: key, Queue: reconcileQueue, Priority: priority}
	}
	return jobs
}

func runJob(run *store.Run) store.Job {
	return store.Job{Task: runTask, Key: run.Key, Run: run.ID, Queue: runQueue}
}

func recheckJob(key store.Key, run string) store.Job {
	return store.Job{Task: recheckTask, Key: key, Run: run, Queue: runQueue, Priority: background}
}

func branchJob(project store.Key, branch string) store.Job {
	return store.Job{Task: branchTask, Key: project, Branch: branch, Queue: reconcileQueue, Priority: background}
}

// pollJob has the priority of the jobs that a poll queues, so the next poll waits until they are done.
func pollJob(forgeName string) store.Job {
	return store.Job{Task: pollTask, Key: store.Key{Forge: forgeName}, Queue: reconcileQueue, Priority: background}
}

func (b *Bot) handle(ctx context.Context, attempt store.Attempt) error {
	log := b.logFor(attempt.Job)
	ctx = log.WithContext(ctx)
	b.metrics.waits.WithLabelValues(attempt.Task).Observe(attempt.Waited.Seconds())
	err := abandonOnCancel(ctx, func() error { return b.do(ctx, attempt) })
	if err == nil || ctx.Err() != nil {
		return err
	}
	later, waits := errors.AsType[*forge.Later](err)
	if forge.OnlyWaiting(err) {
		return store.Snooze(later.Wait)
	}
	b.metrics.failures.WithLabelValues(attempt.Task).Inc()
	if attempt.Queue == reconcileQueue && forge.OnlyRefused(err) {
		log.Warn().Err(err).Msg("the forge refused a job, which is left to a later poll")
		return nil
	}
	log.Warn().Err(err).Int("attempt", attempt.Number).Msg("a job failed and will be tried again")
	if waits {
		return store.Snooze(later.Wait)
	}
	return err
}

func (b *Bot) logFor(job store.Job) zerolog.Logger {
	fields := b.options.Log.With().Str("task", job.Task).Str("forge", job.Key.Forge)
	if job.Key.Project != "" {
		fields = fields.Str("project", job.Key.Project)
	}
	if job.Key.Number != 0 {
		fields = fields.Int("change", job.Key.Number)
	}
	if job.Branch != "" {
		fields = fields.Str("branch", job.Branch)
	}
	if job.Run != "" {
		fields = fields.Str("run", publicName(job.Run))
	}
	return fields.Logger()
}

// publicName is enough of a run's id to know it by, but not to open its report.
func publicName(id string) string { return id[:min(len(id), 10)] }

// forgeJobTimeout bounds a job that only talks to the forge.
const forgeJobTimeout = 10 * time.Minute

func (b *Bot) do(ctx context.Context, attempt store.Attempt) error {
	if b.options.Forges[attempt.Key.Forge] == nil {
		return fmt.Errorf("this process has no settings for %s; give every serve and worker the same ones",
			attempt.Key.Forge)
	}
	if !slices.Contains([]string{pollTask, reconcileTask, branchTask}, attempt.Task) && !b.allows(attempt.Key) {
		return nil
	}
	// A shard's priority only says how large its run is.
	if attempt.Priority >= background && attempt.Task != shardTask {
		ctx = forge.WithLowPriority(ctx)
	}
	if attempt.Queue == reconcileQueue {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, forgeJobTimeout)
		defer cancel()
	}
	switch attempt.Task {
	case reconcileTask:
		return b.reconcile(ctx, attempt.Key)
	case pollTask:
		return b.poll(ctx, attempt.Key.Forge)
	case branchTask:
		return b.followBranch(ctx, attempt.Job)
	case warmTask:
		return b.warm(ctx, attempt.Job)
	case pendingTask:
		return b.keepPending(ctx, attempt)
	case recheckTask:
		return b.recheck(ctx, attempt)
	case runTask:
		return b.attemptRun(ctx, attempt, b.advance)
	case shardTask:
		return b.attemptRun(ctx, attempt, func(ctx context.Context, w *workspace) error {
			return b.shard(ctx, w, attempt.Shard)
		})
	}
	return fmt.Errorf("this release does not know the task %q", attempt.Task)
}
