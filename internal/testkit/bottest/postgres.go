package bottest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"fleetdiff/internal/testkit/testenv"
)

// Postgres is a real PostgreSQL server that listens only on a socket in its own folder.
type Postgres struct {
	t         testing.TB
	bin, dir  string
	server    *exec.Cmd
	databases atomic.Int64
}

// PostgreSQL refuses to run as root.
const nobody = 65534

// NewPostgres starts a server, which ends with the test.
func NewPostgres(t testing.TB) *Postgres {
	t.Helper()
	initdb, _ := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		initdb = debian[len(debian)-1]
	}
	if initdb == "" {
		testenv.Missing(t, "PostgreSQL")
	}
	// A test's own folder is private to its user, and too deep for a socket.
	dir, err := os.MkdirTemp("/tmp", "fleetdiff-pg-") //nolint:usetesting // see above
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
	p := &Postgres{t: t, bin: filepath.Dir(initdb), dir: dir}
	t.Cleanup(func() {
		p.Stop()
		_ = os.RemoveAll(dir)
	})
	if out, err := p.command("initdb", "--no-sync", "--auth=trust", "--username=fleetdiff", "--no-locale",
		"--encoding=UTF8", "data").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	p.Start()
	return p
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), filepath.Join(p.bin, program), args...)
	cmd.Dir = p.dir
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Start starts the server again after Stop.
func (p *Postgres) Start() {
	p.t.Helper()
	p.server = p.command("postgres", "-D", "data", "-k", p.dir, "-c", "listen_addresses=", "-c", "fsync=off", "-c",
		"max_connections=300", "-c", "shared_buffers=32MB")
	if err := p.server.Start(); err != nil {
		p.t.Fatal(err)
	}
	Await(p.t, "PostgreSQL to start", func() bool { return p.exec("SELECT 1") == nil })
}

// Stop ends the server as a crash would.
func (p *Postgres) Stop() {
	if p.server != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT)
		_ = p.server.Wait()
		p.server = nil
	}
}

func (p *Postgres) url(database string) string {
	return "postgres://fleetdiff@/" + database + "?host=" + p.dir
}

func (p *Postgres) exec(statement string) error {
	ctx := context.Background()
	connection, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	_, err = connection.Exec(ctx, statement)
	return err
}

// NewDatabase returns the URL of an empty database.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test%d", p.databases.Add(1))
	if err := p.exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return p.url(name)
}

// OnBothDatabases runs each test on SQLite, for which the URL is empty, and on PostgreSQL.
func OnBothDatabases(t *testing.T, tests map[string]func(t *testing.T, databaseURL string)) {
	t.Helper()
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			url := func(testing.TB) string { return "" }
			if database == "postgres" {
				url = NewPostgres(t).NewDatabase
			}
			for name, test := range tests {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(t, url(t))
				})
			}
		})
	}
}
