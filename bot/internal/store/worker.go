package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// An Attempt is one go at a job.
type Attempt struct {
	Job
	// Number counts from 1, and includes the attempts whose process died.
	Number int
	Waited time.Duration
}

// Snooze, returned by a handler, runs the job again after a wait without using up an attempt.
func Snooze(wait time.Duration) error { return river.JobSnooze(wait) }

// Workers says how a process takes jobs.
type Workers struct {
	// Queues says how many jobs of each queue run at once.
	Queues map[string]int
	Handle func(ctx context.Context, attempt Attempt) error
	// Lease is how long a job's process may be silent before another takes the job over.
	Lease time.Duration
	// Drain is how long running jobs get to finish at the end.
	Drain time.Duration
	Log   *slog.Logger
}

// Work takes jobs until ctx ends, and then drains.
func (s *Store) Work(ctx context.Context, workers Workers) error {
	config := &river.Config{
		Queues: map[string]river.QueueConfig{}, Workers: river.NewWorkers(), Logger: workers.Log,
		FetchCooldown: fetchCooldown, FetchPollInterval: 250 * time.Millisecond, SoftStopTimeout: workers.Drain,
		// Handlers set their own deadlines, and leases tell a dead job from a long one.
		JobTimeout: -1, RescueStuckJobsAfter: 7 * 24 * time.Hour,
		CompletedJobRetentionPeriod: time.Minute, CancelledJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
	}
	for name, count := range workers.Queues {
		config.Queues[name] = river.QueueConfig{MaxWorkers: count}
	}
	river.AddWorker(config.Workers, &worker{store: s, Workers: workers})
	client, err := river.NewClient(s.driver, config)
	if err == nil {
		err = client.Start(ctx)
	}
	if err != nil {
		return fmt.Errorf("starting the queue: %w", err)
	}
	for {
		select {
		case <-client.Stopped():
			return nil
		case <-time.After(workers.Lease / 4):
			if err := s.rescue(ctx, workers.Lease); err != nil && ctx.Err() == nil {
				workers.Log.WarnContext(ctx, "looking for the jobs of dead processes", "error", err)
			}
		}
	}
}

type worker struct {
	river.WorkerDefaults[Job]
	Workers
	store *Store
}

func (w *worker) NextRetry(job *river.Job[Job]) time.Time {
	return time.Now().Add(backoff(job.Attempt))
}

func backoff(attempt int) time.Duration {
	return min(500*time.Millisecond<<min(attempt-1, 10), maxBackoff)
}

func (w *worker) Work(ctx context.Context, job *river.Job[Job]) error {
	waited := time.Since(job.ScheduledAt)
	held, release, err := w.store.hold(ctx, job.Args.identity(), job.ID, w.Lease)
	if errors.Is(err, errBusy) {
		return Snooze(250 * time.Millisecond)
	}
	if err != nil {
		return err
	}
	defer release()
	job.Args.Queue, job.Args.Priority = job.Queue, job.Priority
	err = w.Handle(held, Attempt{Job: job.Args, Number: job.Attempt, Waited: waited})
	if err != nil && held.Err() != nil {
		return Snooze(0) // the process is stopping or lost its lease, which is not the job's fault
	}
	wait := backoff(job.Attempt)
	if snooze, ok := errors.AsType[*river.JobSnoozeError](err); ok {
		wait = snooze.Duration
	} else if err == nil || job.Attempt >= MaxAttempts {
		return err
	}
	if w.store.leaveToSleeper(held, job, wait) {
		return nil
	}
	return err
}

// leaveToSleeper is for a job that is about to wait for another go. It reports whether an equal job is asleep
// that wakes as soon, and so will do the work; otherwise this job becomes that sleeper. Without it, every event
// during an outage would leave a job behind. A sleeper never stands in for a new job, which must not wait for it.
func (s *Store) leaveToSleeper(ctx context.Context, job *river.Job[Job], wait time.Duration) bool {
	became, err := changed(ctx, s.db,
		`INSERT INTO sleeping (key, job, priority, wakes) VALUES ($1, $2, $3, `+s.clock+` + $4)
		ON CONFLICT (key) DO UPDATE SET job = $2, priority = $3, wakes = excluded.wakes
		WHERE sleeping.wakes < `+s.clock+` OR sleeping.wakes > excluded.wakes + $5 OR sleeping.priority > $3`,
		job.Args.identity(), job.ID, job.Priority, wait.Milliseconds(), (wait / 10).Milliseconds())
	return err == nil && !became
}

// rescue gives back the running jobs that nobody holds a lease for. River's own
// rescue goes by age alone, so it would have to wait out the longest run.
func (s *Store) rescue(ctx context.Context, lease time.Duration) error {
	running, err := s.queue.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(10_000))
	if err != nil {
		return err
	}
	for _, job := range running.Jobs {
		if job.AttemptedAt == nil || time.Since(*job.AttemptedAt) < lease {
			continue
		}
		_, err := s.db.ExecContext(ctx,
			`UPDATE river_job SET state = 'available' WHERE id = $1 AND state = 'running' AND attempt = $2
			AND NOT EXISTS (SELECT 1 FROM leases WHERE job = $1 AND expires > `+s.clock+`)`, job.ID,
			job.Attempt)
		if err != nil {
			return err
		}
	}
	return nil
}
