package store

import (
	"context"
	"database/sql"

	"github.com/pressly/goose/v3"
)

// renameJobs is migration 3, which is not an SQL file because each database edits JSON in its own way.
// Schema 1's task "look" becomes "reconcile". So do the jobs of the runs that migration 2 cancelled.
func renameJobs(dialect goose.Dialect) *goose.Migration {
	arguments := `jsonb_object('task', 'reconcile', 'key', args -> 'key')`
	if dialect == goose.DialectPostgres {
		arguments = `jsonb_build_object('task', 'reconcile', 'key', args -> 'key')`
	}
	up := func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE river_job SET queue = 'reconcile', args = `+arguments+`
			WHERE args ->> 'task' IN ('look', 'run', 'shard')`)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE river_job SET queue = 'reconcile' WHERE queue = 'look'`)
		return err
	}
	return goose.NewGoMigration(3, &goose.GoFunc{RunTx: up}, nil)
}
