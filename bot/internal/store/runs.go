package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"fleetdiff/bot/internal/links"
	"fleetdiff/diffing"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
)

// A Run is one evaluation of a change.
type Run struct {
	// ID cannot be guessed, since it is also the address of the report.
	ID  string
	Key Key
	// Change names the commits. Its Base, like Settings and Shared, is set once
	// the run has started, so that every shard works on the same trees.
	Change report.Change
	Ref    string
	// MergeBase is that of forge.Change.
	MergeBase string
	// Topic is the Branch of forge.Change.
	Topic string `json:",omitempty"`
	// Fleets judge the change, if it is to a library. Unopened says why some could not be opened, by their names there.
	Fleets       []config.Use      `json:",omitempty"`
	Unopened     map[string]string `json:",omitempty"`
	Dependencies []Dependency      `json:",omitempty"`
	// Tips are the branches of other repositories that the run has read.
	Tips []links.Tip `json:",omitempty"`
	// Automatic is set if the run only repeats an earlier one, and nobody asked for it.
	Automatic bool
	// Settings is the commit that the settings come from.
	Settings string
	// Shared is set if the base is trusted to fill the project's cache.
	Shared           bool
	Selectors, Notes []string
	// Previous is the run to compare the result with.
	Previous         string
	Created, Started time.Time
	// Shards is how many parts the work of the round in hand was split into, if it was.
	// Their numbers start at FirstShard, which is how many the earlier rounds had.
	Shards     int
	FirstShard int `json:"-"`

	Since           string
	AuthorMayAccept bool
	// Retry is set if the run failed through no fault of the change.
	Retry bool

	Finished  time.Time `json:"-"`
	Cancelled bool      `json:"-"`
	// Checked names the branch tips that the result was last checked against; Stale says that it did not hold.
	Checked    string `json:"-"`
	Stale      bool   `json:"-"`
	AcceptedBy string `json:"-"`
}

// Over reports whether there is nothing left to do for the run.
func (r *Run) Over() bool { return r.Cancelled || !r.Finished.IsZero() }

// Waits reports whether the change waits for another. The report of a run that failed does not tell that.
func (r *Run) Waits() bool { return slices.ContainsFunc(r.Dependencies, Dependency.Awaited) }

func (r *Run) insert(ctx context.Context, tx *sql.Tx) error {
	state, err := json.Marshal(r, storedForm)
	if err == nil {
		_, err = tx.ExecContext(ctx, "INSERT INTO runs (id, created, state) VALUES ($1, $2, $3)", r.ID,
			r.Created.UnixMilli(), string(state))
	}
	return err
}

// Run returns a run, or ErrNotFound.
func (s *Store) Run(ctx context.Context, id string) (*Run, error) {
	run := &Run{}
	var state []byte
	var finished int64
	err := s.db.QueryRowContext(ctx,
		"SELECT state, first_shard, finished, cancelled, checked, stale, accepted_by FROM runs WHERE id = $1", id).
		Scan(&state, &run.FirstShard, &finished, &run.Cancelled, &run.Checked, &run.Stale, &run.AcceptedBy)
	if err != nil {
		return nil, orNotFound(err)
	}
	run.Finished = fromMillis(finished)
	return run, json.Unmarshal(state, run, storedForm)
}

const going = "id = $1 AND finished = 0 AND NOT cancelled"

// A Plan is the selection in hand. A library's fleets are done in turn, and Earlier has those that are settled.
type Plan struct {
	diffing.Selection
	Earlier []*diffing.Selection `json:",omitempty"`
}

// Split stores the plan of a run's next round and queues its shards, unless the run has got that far or is over.
func (s *Store) Split(ctx context.Context, run *Run, plan *Plan, jobs ...Job) error {
	return s.advance(ctx, run, plan, jobs, "UPDATE runs SET state = $2, plan = $3, first_shard = $4 "+
		"WHERE (plan IS NULL OR first_shard < $4) AND "+going, run.FirstShard)
}

// Finish stores a run's report and queues jobs, unless the run is over: a run has one result.
func (s *Store) Finish(ctx context.Context, run *Run, report *report.Report, jobs ...Job) error {
	err := s.advance(ctx, run, report, jobs,
		"UPDATE runs SET state = $2, report = $3, plan = NULL, finished = $4 WHERE "+going, now())
	if err == nil && run.Shards > 0 {
		_, err = s.db.ExecContext(ctx, "DELETE FROM parts WHERE run = $1", run.ID)
	}
	return err
}

func (s *Store) advance(ctx context.Context, run *Run, content any, jobs []Job, update string, more ...any) error {
	state, err := json.Marshal(run, storedForm)
	if err != nil {
		return err
	}
	packed, err := pack(content)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		updated, err := changed(ctx, tx, update,
			append([]any{run.ID, string(state), packed}, more...)...)
		if !updated {
			return err
		}
		return s.enqueue(ctx, tx, jobs)
	})
}

// Plan returns what Split stored for the run's round, or nil if the run has gone on.
func (s *Store) Plan(ctx context.Context, run *Run) (*Plan, error) {
	plan, err := fetch[Plan](ctx, s.db,
		"SELECT plan FROM runs WHERE id = $1 AND first_shard = $2 AND plan IS NOT NULL", run.ID, run.FirstShard)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return plan, err
}

// Report returns what Finish stored, or ErrNotFound.
func (s *Store) Report(ctx context.Context, id string) (*report.Report, error) {
	return fetch[report.Report](ctx, s.db, "SELECT report FROM runs WHERE id = $1 AND report IS NOT NULL", id)
}

// AddPart stores one shard's result and queues jobs. The first result counts.
func (s *Store) AddPart(ctx context.Context, id string, shard int, part *findings.Findings, jobs ...Job) error {
	packed, err := pack(part)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx,
			"INSERT INTO parts (run, shard, part) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", id, shard, packed)
		if err != nil {
			return err
		}
		return s.enqueue(ctx, tx, jobs)
	})
}

// Parts returns the result of every shard of the run's round in order, or nil if any is missing.
func (s *Store) Parts(ctx context.Context, run *Run) ([]*findings.Findings, error) {
	var count int
	err := s.db.QueryRowContext(ctx, "SELECT count(*) FROM parts WHERE run = $1 AND shard >= $2",
		run.ID, run.FirstShard).Scan(&count)
	if err != nil || count < run.Shards {
		return nil, err
	}
	parts := make([]*findings.Findings, run.Shards)
	for shard := range parts {
		var err error
		parts[shard], err = fetch[findings.Findings](ctx, s.db,
			"SELECT part FROM parts WHERE run = $1 AND shard = $2", run.ID, run.FirstShard+shard)
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// MarkChecked notes whether a run's result went stale with a new tip of its target branch, and queues jobs.
func (s *Store) MarkChecked(ctx context.Context, id, tip string, stale bool, jobs ...Job) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE runs SET checked = $2, stale = stale OR $3 WHERE id = $1", id, tip,
			stale)
		if err != nil {
			return err
		}
		return s.enqueue(ctx, tx, jobs)
	})
}

// MarkAccepted notes who lifted a run's block, for its report's page.
func (s *Store) MarkAccepted(ctx context.Context, id, by string) error {
	_, err := s.db.ExecContext(ctx, "UPDATE runs SET accepted_by = $2 WHERE id = $1", id, by)
	return err
}

func orNotFound(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

func pack(content any) ([]byte, error) {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	err := errors.Join(json.MarshalWrite(writer, content, storedForm), writer.Close())
	return packed.Bytes(), err
}

func fetch[T any](ctx context.Context, db *sql.DB, query string, args ...any) (*T, error) {
	var packed []byte
	if err := db.QueryRowContext(ctx, query, args...).Scan(&packed); err != nil {
		return nil, orNotFound(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	content := new(T)
	return content, json.UnmarshalRead(reader, content, storedForm)
}
