// Package store keeps the bot's state and its queue, in SQLite or PostgreSQL.
//
// The same statements run on both. A write that calls for more work queues
// that work in the same transaction, so a crash cannot come between the two.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // registers the driver

	"fleetdiff/internal/filelock"
)

//go:embed migrations/*.sql
var migrations embed.FS

// storedForm keeps the JSON in the database readable by the rules that schema 1 was written with.
var storedForm = jsonv1.DefaultOptionsV1()

// ErrNotFound is for a run or report that never was, or has been cleaned up.
var ErrNotFound = errors.New("not found")

// A Store is safe for concurrent use, also by many processes.
type Store struct {
	db       *sql.DB
	listener *pgxpool.Pool // nil with SQLite
	driver   riverdriver.Driver[*sql.Tx]
	queue    *river.Client[*sql.Tx]
	// clock is SQL for the time. Leases go by it, so machines need not agree on theirs.
	clock string
}

// Open connects to the PostgreSQL database at databaseURL or, without one, to
// an SQLite file in dir. It brings the schema up to date.
func Open(ctx context.Context, databaseURL, dir string) (*Store, error) {
	s := &Store{}
	var err error
	if databaseURL == "" {
		err = s.openSQLite(ctx, dir)
	} else {
		err = s.openPostgres(ctx, databaseURL)
	}
	if err == nil {
		s.queue, err = river.NewClient(s.driver, &river.Config{FetchCooldown: fetchCooldown})
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	return s, nil
}

func (s *Store) openSQLite(ctx context.Context, dir string) error {
	path, err := filepath.Abs(filepath.Join(dir, "fleetdiff.db"))
	if err != nil {
		return err
	}
	lock, err := filelock.Wait(ctx, path+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	// SQLite would make the file readable to all, and shards' results hold secrets.
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return err
		}
	}
	source := url.URL{Scheme: "file", Path: path, RawQuery: "_txlock=immediate&_pragma=busy_timeout(10000)" +
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=journal_size_limit(16777216)"}
	if s.db, err = sql.Open("sqlite", source.String()); err != nil {
		return err
	}
	s.db.SetMaxOpenConns(1) // SQLite has one writer, and waiting in Go is fairer than its busy loop
	s.driver, s.clock = riversqlite.New(s.db), "CAST(unixepoch('subsec') * 1000 AS BIGINT)"
	return s.migrate(ctx, goose.DialectSQLite3)
}

const (
	maxConnections = 10
	migrationLock  = 0x666c656574 // any number that other programs do not use
)

func (s *Store) openPostgres(ctx context.Context, databaseURL string) error {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil || !strings.HasPrefix(databaseURL, "postgres") {
		// The parser's message may quote the password.
		return errors.New("FLEETDIFF_DATABASE_URL must look like postgres://USER:PASSWORD@HOST/DATABASE; " +
			"leave it out to use SQLite")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	if s.listener, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return err
	}
	s.db = stdlib.OpenDB(*config.ConnConfig)
	s.db.SetMaxOpenConns(maxConnections)
	s.db.SetMaxIdleConns(maxConnections)
	s.driver = riverdatabasesql.NewWithPgxListener(s.db, s.listener)
	s.clock = "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", migrationLock); err != nil {
			return err
		}
		return s.migrate(ctx, goose.DialectPostgres)
	})
}

func (s *Store) migrate(ctx context.Context, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, s.db, files, goose.WithTableName("fleetdiff_version"),
		goose.WithGoMigrations(renameJobs(dialect)))
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("a newer release of fleetdiff has used it (schema %d, and this one knows %d); upgrade, "+
			"or start on an empty database", current, known)
	}
	migrator, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// Close ends the connections.
func (s *Store) Close() {
	if s.db != nil {
		_ = s.db.Close()
	}
	if s.listener != nil {
		s.listener.Close()
	}
}

// Ping returns nil if the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.db.QueryRowContext(ctx, "SELECT 1").Scan(new(int))
}

// Remote reports whether other machines can share the database.
func (s *Store) Remote() bool { return s.listener != nil }

func (s *Store) transact(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

type executor interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// changed runs a statement and reports whether it touched a row.
func changed(ctx context.Context, on executor, query string, args ...any) (bool, error) {
	result, err := on.ExecContext(ctx, query, args...)
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}

// list returns a query's rows; fields says where a row's columns go.
func list[T any](ctx context.Context, db *sql.DB, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func now() int64 { return time.Now().UnixMilli() }

func ago(age time.Duration) int64 { return time.Now().Add(-age).UnixMilli() }
