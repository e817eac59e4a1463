package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"fleetdiff/bot/forge"
)

// A Key names a change, or without a number its project, among all forges.
type Key struct {
	Forge string
	forge.ID
}

const byKey = "forge = $1 AND project = $2 AND number = $3"

func (k Key) args(more ...any) []any { return append([]any{k.Forge, k.Project, k.Number}, more...) }

// A Change is what the bot remembers of one.
type Change struct {
	Key          Key `json:"-"`
	Open         bool
	Head, Target string
	// Run is the run whose result counts, if there is one; Shown is the last whose result was published.
	Run, Shown string
	// Verdict is for Head into Target. It is empty in a record that the first release wrote.
	Verdict forge.Verdict
	// Stacked is set if the change sits on others that are not merged.
	Stacked bool
	// Dormant is set if the result went out of date on a change that its forge calls dormant, which is not run again.
	Dormant bool
	// Hosts are the selectors of the description, and CommandHosts those of the last command.
	Hosts        []string
	CommandHosts []string `json:"Asked"`
	// Trusted are the commits that a Developer asked to run.
	Trusted []string
	// CommentsHead was the head when the comments were last read.
	CommentsHead string `json:"Heard"`
	// CommentsDependencies were the commits of its dependencies then.
	CommentsDependencies []string `json:",omitempty"`
	// References are what the Depends-On lines name in its commits and in those of its dependencies, by TARGET..HEAD.
	References map[string][]string `json:",omitempty"`
	Watches    []Watch             `json:",omitempty"`
	Acceptance Acceptance
	// Retries counts the runs in a row that failed through no fault of the change.
	Retries int
	// Handled are the comments that were acted on, and CommandTimes says when the latest were.
	Handled      []string
	CommandTimes []time.Time `json:"Commanded"`
	Replies      []Reply     `json:"Owed"`

	Schedule   `json:"-"`
	Reconciled time.Time `json:"-"`
	version    int64
	// watched are the Watches as they are stored.
	watched []Watch
}

// An Acceptance lifts the block on one set of findings.
type Acceptance struct {
	By, Findings string
}

// A Reply has yet to be posted.
type Reply struct {
	To    forge.Comment
	Text  string
	Since time.Time
}

const changeColumns = "number, version, reconciled, due, failing_since, state"

// A changeRow is a change as changeColumns has it.
type changeRow struct {
	number                                 int
	version, reconciled, due, failingSince int64
	state                                  []byte
}

func (r *changeRow) fields() []any {
	return []any{&r.number, &r.version, &r.reconciled, &r.due, &r.failingSince, &r.state}
}

func (r *changeRow) decode(key Key) (*Change, error) {
	key.Number = r.number
	change := &Change{Key: key, Reconciled: fromMillis(r.reconciled), version: r.version}
	change.Due, change.FailingSince = fromMillis(r.due), fromMillis(r.failingSince)
	err := json.Unmarshal(r.state, change, storedForm)
	change.watched = change.Watches
	return change, err
}

// Change returns a change, which may be new, and notes that it is being reconciled.
func (s *Store) Change(ctx context.Context, key Key) (*Change, error) {
	var row changeRow
	err := s.db.QueryRowContext(ctx, `INSERT INTO changes (forge, project, number, reconciled) VALUES ($1, $2, $3, $4)
		ON CONFLICT (forge, project, number) DO UPDATE SET reconciled = $4 RETURNING `+changeColumns,
		key.args(now())...).Scan(row.fields()...)
	if err != nil {
		return nil, err
	}
	return row.decode(key)
}

// Peek returns a change without writing anything. One that is not known is not open.
func (s *Store) Peek(ctx context.Context, key Key) (*Change, error) {
	var row changeRow
	query := "SELECT " + changeColumns + " FROM changes WHERE " + byKey
	err := s.db.QueryRowContext(ctx, query, key.args()...).Scan(row.fields()...)
	if errors.Is(err, sql.ErrNoRows) {
		return &Change{Key: key}, nil
	}
	if err != nil {
		return nil, err
	}
	return row.decode(key)
}

// OpenIn returns a project's open changes.
func (s *Store) OpenIn(ctx context.Context, project Key) ([]*Change, error) {
	rows, err := list(ctx, s.db, (*changeRow).fields,
		"SELECT "+changeColumns+" FROM changes WHERE open AND forge = $1 AND project = $2", project.Forge,
		project.Project)
	if err != nil {
		return nil, err
	}
	changes := make([]*Change, len(rows))
	for i, row := range rows {
		if changes[i], err = row.decode(project); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// Save writes a change back, unless another process did since it was read. It cancels
// the run that no longer counts, stores the new one if given, and queues jobs.
func (s *Store) Save(ctx context.Context, change *Change, run *Run, jobs ...Job) error {
	state, err := json.Marshal(change, storedForm)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE runs SET cancelled = TRUE, plan = NULL
			WHERE finished = 0 AND id <> $4 AND id IN (SELECT run FROM changes WHERE `+byKey+`)`,
			change.Key.args(change.Run)...)
		if err != nil {
			return err
		}
		saved, err := changed(ctx, tx,
			`UPDATE changes SET version = $4 + 1, open = $5, head = $6, target = $7, run = $8, state = $9
			WHERE `+byKey+` AND version = $4`,
			change.Key.args(change.version, change.Open, change.Head, change.Target, change.Run, string(state))...)
		if err != nil {
			return err
		}
		if !saved {
			return errors.New("another process has taken the change over")
		}
		if err := saveWatches(ctx, tx, change); err != nil {
			return err
		}
		change.version++
		change.watched = change.Watches
		if run != nil {
			if err := run.insert(ctx, tx); err != nil {
				return err
			}
		}
		return s.enqueue(ctx, tx, jobs)
	})
}

func (s *Store) openChanges(ctx context.Context, where string, args ...any) ([]Key, error) {
	return list(ctx, s.db, func(k *Key) []any { return []any{&k.Forge, &k.Project, &k.Number} },
		"SELECT forge, project, number FROM changes WHERE open AND "+where, args...)
}

// WithHead lists a project's open changes that have a commit as their head.
func (s *Store) WithHead(ctx context.Context, project Key, commit string) ([]Key, error) {
	return s.openChanges(ctx, "forge = $1 AND project = $2 AND head = $3", project.Forge, project.Project, commit)
}

// WithTarget lists a project's open changes to a branch.
func (s *Store) WithTarget(ctx context.Context, project Key, branch string) ([]Key, error) {
	return s.openChanges(ctx, "forge = $1 AND project = $2 AND target = $3", project.Forge, project.Project, branch)
}

// A Branch is the target of open changes.
type Branch struct {
	Project Key
	Name    string
}

// Targets lists the branches that a forge's open changes merge into.
func (s *Store) Targets(ctx context.Context, forgeName string) ([]Branch, error) {
	return list(ctx, s.db, func(b *Branch) []any { return []any{&b.Project.Forge, &b.Project.Project, &b.Name} },
		"SELECT DISTINCT forge, project, target FROM changes WHERE open AND forge = $1 AND target <> ''", forgeName)
}

// Projects lists those of a forge that the bot remembers a change of.
func (s *Store) Projects(ctx context.Context, forgeName string) ([]string, error) {
	return list(ctx, s.db, func(name *string) []any { return []any{name} },
		"SELECT DISTINCT project FROM changes WHERE forge = $1", forgeName)
}
