package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/testkit/bottest"
)

func TestStore(t *testing.T) {
	bottest.OnBothDatabases(t, map[string]func(*testing.T, string){
		"equal jobs take turns and none is lost": equalJobsTakeTurns,
		"a lost lease ends the work":             lostLease,
		"a run has one result":                   oneResult,
		"the last shard finds every part":        fanIn,
		"a late save is refused":                 lateSave,
		"schema 1 is upgraded":                   upgradeFromSchemaOne,
		"a newer schema is refused":              newerSchema,
		"the cache is bounded and checked":       boundedCache,
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url, dir)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// work starts three stores on one database, as three processes would.
func work(t *testing.T, url string, handle func(context.Context, *Store, Attempt) error) *Store {
	var s *Store
	dir := t.TempDir()
	for range 3 {
		own, stopped := open(t, url, dir), make(chan error)
		go func() {
			stopped <- own.Work(t.Context(), Workers{Queues: map[string]int{"q": 4}, Lease: time.Minute,
				Drain: time.Second, Log: slog.New(slog.DiscardHandler),
				Handle: func(ctx context.Context, attempt Attempt) error { return handle(ctx, own, attempt) }})
		}()
		t.Cleanup(func() { must(t, <-stopped) })
		s = own
	}
	return s
}

func equalJobsTakeTurns(t *testing.T, url string) {
	var keys [3]struct{ wanted, seen, running, runs atomic.Int64 }
	s := work(t, url, func(_ context.Context, _ *Store, attempt Attempt) error {
		key := &keys[attempt.Shard]
		if key.runs.Add(1); key.running.Add(1) > 1 {
			t.Error("two equal jobs ran at once")
		}
		defer key.running.Add(-1)
		read := key.wanted.Load()
		time.Sleep(5 * time.Millisecond) // so that events come in meanwhile
		key.seen.Store(read)
		return nil
	})
	const events = 60
	var senders sync.WaitGroup
	for i := range keys {
		senders.Go(func() {
			for range events {
				keys[i].wanted.Add(1)
				if err := s.Enqueue(t.Context(), Job{Shard: i, Queue: "q"}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	for i := range keys {
		bottest.Await(t, "the last event to be seen", func() bool { return keys[i].seen.Load() == events })
	}
	idle := Job{Task: "other", Queue: "idle"} // one of the jobs above may still wait, and must not count as equal
	must(t, errors.Join(s.Enqueue(t.Context(), idle, idle), s.Enqueue(t.Context(), idle)))
	var waiting int
	if must(t, s.db.QueryRowContext(t.Context(), "SELECT count(*) FROM river_job WHERE queue <> 'q'").
		Scan(&waiting)); waiting != 1 {
		t.Errorf("%d equal jobs are waiting", waiting)
	}
}

func lostLease(t *testing.T, url string) {
	s := open(t, url, t.TempDir())
	_, release, err := s.hold(t.Context(), "long", 1, time.Hour)
	must(t, err)
	if _, _, err := s.hold(t.Context(), "long", 2, time.Hour); !errors.Is(err, errBusy) {
		t.Errorf("a second holder got %v", err)
	}
	release()
	held, release, err := s.hold(t.Context(), "long", 2, time.Second)
	must(t, err)
	defer release()
	_, err = s.db.ExecContext(t.Context(), "UPDATE leases SET holder = 'another'")
	must(t, err)
	bottest.Await(t, "the work to be ended", func() bool { return held.Err() != nil })
}

var someChange = Key{"gitlab", forge.ID{Project: "ops/fleet", Number: 1}}

func startRun(t *testing.T, s *Store, id string) *Run {
	t.Helper()
	change, err := s.Change(t.Context(), someChange)
	must(t, err)
	run := &Run{ID: id, Key: someChange, Created: time.Now()}
	change.Open, change.Run = true, id
	must(t, s.Save(t.Context(), change, run))
	return run
}

func oneResult(t *testing.T, url string) {
	s := open(t, url, t.TempDir())
	overtaken, current := startRun(t, s, "A"), startRun(t, s, "B")
	for _, text := range []string{"first", "second"} {
		result := &report.Report{Errors: []string{text}}
		must(t, errors.Join(s.Finish(t.Context(), overtaken, result), s.Finish(t.Context(), current, result)))
	}
	if _, err := s.Report(t.Context(), "A"); !errors.Is(err, ErrNotFound) {
		t.Errorf("an overtaken run stored a result: %v", err)
	}
	if result, err := s.Report(t.Context(), "B"); err != nil || result.Errors[0] != "first" {
		t.Errorf("the result is %+v (%v)", result, err)
	}
}

func fanIn(t *testing.T, url string) {
	run := &Run{ID: "A", Shards: 24}
	var joined atomic.Pointer[[]*findings.Findings]
	s := work(t, url, func(ctx context.Context, s *Store, attempt Attempt) error {
		if attempt.Task == "shard" {
			part := &findings.Findings{Secrets: []string{fmt.Sprint(attempt.Shard)}}
			join := Job{Task: "join", Queue: "q"}
			return errors.Join(s.AddPart(ctx, run.ID, attempt.Shard, part, join),
				s.AddPart(ctx, run.ID, attempt.Shard, &findings.Findings{}))
		}
		parts, err := s.Parts(ctx, run)
		if parts != nil {
			joined.Store(&parts)
		}
		return err
	})
	startRun(t, s, run.ID)
	var jobs []Job
	for shard := range run.Shards {
		jobs = append(jobs, Job{Task: "shard", Shard: shard, Queue: "q"})
	}
	must(t, s.Split(t.Context(), run, &Plan{}, jobs...))
	bottest.Await(t, "the join", func() bool { return joined.Load() != nil })
	for shard, part := range *joined.Load() {
		if fmt.Sprint(part.Secrets) != fmt.Sprintf("[%d]", shard) {
			t.Errorf("shard %d has %v", shard, part.Secrets)
		}
	}
	must(t, s.Finish(t.Context(), run, &report.Report{}))
	if parts, _ := s.Parts(t.Context(), run); parts != nil {
		t.Error("the parts, which hold secrets, outlived the run")
	}
}

func lateSave(t *testing.T, url string) {
	s := open(t, url, t.TempDir())
	late, err := s.Change(t.Context(), someChange)
	must(t, err)
	startRun(t, s, "A")
	err = s.Save(t.Context(), late, nil)
	if run, _ := s.Run(t.Context(), "A"); err == nil || run.Cancelled {
		t.Errorf("a process that had fallen behind undid another's work: %v", err)
	}
}

func newerSchema(t *testing.T, url string) {
	dir := t.TempDir()
	_, err := open(t, url, dir).
		db.ExecContext(t.Context(), "INSERT INTO fleetdiff_version (version_id, is_applied) VALUES (9999, TRUE)")
	must(t, err)
	if _, err := Open(t.Context(), url, dir); err == nil || !strings.Contains(err.Error(), "a newer release") {
		t.Errorf("got %v", err)
	}
}

func boundedCache(t *testing.T, url string) {
	s := open(t, url, t.TempDir())
	cache, keys := s.Cache(), []string{"damaged", "a\x00", "b", "c"}
	kept := func() (count int) {
		for _, key := range keys {
			if data, found := cache.Get(key); found && len(data) == 100 {
				count++
			}
		}
		return count
	}
	for _, key := range keys {
		cache.Put(key, make([]byte, 100))
	}
	_, err := s.db.ExecContext(t.Context(), "UPDATE cache SET data = $2, used = 0 WHERE key = $1", digest.Of("damaged"),
		make([]byte, 132))
	if must(t, err); kept() != 3 {
		t.Errorf("%d entries are whole, want 3", kept())
	}
	if cache.Trim(150); kept() > 1 {
		t.Errorf("%d entries are left", kept())
	}
}
