package sandbox_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"fleetdiff/internal/config"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/testkit/testenv"
)

func shell(t *testing.T, box sandbox.Box, script string, args ...string) sandbox.Result {
	t.Helper()
	testenv.Sandbox(t)
	result, err := box.Run(t.Context(), testenv.Program(t, "bash"), append([]string{"-c", script, "bash"}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestOnlyGrantedVariablesArrive(t *testing.T) {
	t.Setenv("PLANTED_TOKEN", "planted-value")
	t.Setenv("GRANTED", "granted-value")
	for _, off := range []bool{false, true} {
		box := sandbox.Box{Grants: config.Grants{Env: []string{"GRANTED"}, NoSandbox: off},
			Env: []string{"OWN=own-value"}}
		got := string(shell(t, box, "env").Stdout)
		if strings.Contains(got, "planted-value") || !strings.Contains(got, "GRANTED=granted-value") ||
			!strings.Contains(got, "OWN=own-value") {
			t.Errorf("with NoSandbox %v the environment is:\n%s", off, got)
		}
	}
}

func TestOnlyMountsAndGrantsAreVisible(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"code/a": "code ", "granted/a": "granted ", "private/a": "private ",
		"out/.keep": ""})
	box := sandbox.Box{
		Grants: config.Grants{Paths: []string{dir + "/granted"}},
		Mounts: []sandbox.Mount{{Source: dir + "/code", Target: "/code"},
			{Source: dir + "/out", Target: "/out", Writable: true}},
		Dir: dir + "/code",
	}
	if got := string(shell(t, box, `cat a "$1/granted/a" "$1/private/a"`, dir).Stdout); got != "code granted " {
		t.Errorf("read %q", got)
	}
	script := `for dir in /code "$1/granted" / /dev /out /tmp; do touch "$dir/new" && echo "$dir"; done`
	if got := string(shell(t, box, script, dir).Stdout); got != "/out\n/tmp\n" {
		t.Errorf("could write to %q", got)
	}
	if _, err := os.Stat(dir + "/out/new"); err != nil {
		t.Error(err)
	}
	if got := box.Path(dir + "/code/a"); got != "/code/a" {
		t.Errorf("Path = %q", got)
	}
}

func TestNetworkNeedsAGrant(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	for _, granted := range []bool{false, true} {
		result := shell(t, sandbox.Box{Grants: config.Grants{Network: granted}}, `: >"/dev/tcp/127.0.0.1/$1"`, port)
		if connected := result.ExitCode == 0; connected != granted {
			t.Errorf("granted %v, connected %v: %s", granted, connected, result.Stderr)
		}
	}
}

func TestArgumentsStayText(t *testing.T) {
	const odd = `$(id) ; "a b" *`
	if got := shell(t, sandbox.Box{}, `printf %s "$1"; exit 7`, odd); string(got.Stdout) != odd || got.ExitCode != 7 {
		t.Errorf("got %+v", got)
	}
}

func TestStepsRunInTurnUntilOneFails(t *testing.T) {
	testenv.Sandbox(t)
	t.Setenv("disk-size", "8")
	step := func(script string, args ...string) []string { return append([]string{"-c", script, "bash"}, args...) }
	for _, grants := range []config.Grants{{}, {NoSandbox: true}, {Env: []string{"disk-size"}}} {
		dir := t.TempDir()
		box := sandbox.Box{Grants: grants, Dir: dir, Mounts: []sandbox.Mount{{Source: dir, Writable: true}}}
		first := step(`echo noise; printf '\n%s|' "$@" >kept`, `$(id) ; "a b" *`, "", "3", "4", "5", "6", "7", "8")
		got, err := box.RunSteps(t.Context(), testenv.Program(t, "bash"), first, step("true"),
			step("head -3 kept; printenv disk-size; true"))
		want := "\n$(id) ; \"a b\" *|\n|\n" + strings.Repeat("8\n", len(grants.Env))
		if err != nil || string(got.Stdout) != want || got.Step != 2 || got.ExitCode != 0 {
			t.Errorf("with %+v: printed %q in step %d, want %q (%v)", grants, got.Stdout, got.Step, want, err)
		}
		got, err = box.RunSteps(t.Context(), "bash", first, step("echo why >&2; exit 7"), step("touch late"))
		if _, ranLate := os.Stat(dir + "/late"); err != nil || got.Step != 1 || got.ExitCode != 7 ||
			string(got.Stderr) != "why\n" || ranLate == nil {
			t.Errorf("with %+v: got %+v, %v", grants, got, err)
		}
	}
	_, err := sandbox.Box{Timeout: 100 * time.Millisecond}.RunSteps(t.Context(), "sleep", []string{"0"},
		[]string{"600"})
	if want := "sleep did not finish within 100ms"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestLimits(t *testing.T) {
	testenv.Sandbox(t)
	_, err := sandbox.Box{Timeout: 100 * time.Millisecond}.Run(t.Context(), "sleep", "600")
	if want := "sleep did not finish within 100ms"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	small := sandbox.Box{Grants: config.Grants{MemoryMiB: 32}}
	for size, fits := range map[string]bool{"1M": true, "64M": false} {
		if got := shell(t, small, `dd if=/dev/zero of=/dev/null count=1 bs="$1"`, size); (got.ExitCode == 0) != fits {
			t.Errorf("a buffer of %s in 32 MiB: %+v", size, got)
		}
	}
}

// The pipe ends only when every process that holds it is gone.
func TestNoProcessIsLeftBehind(t *testing.T) {
	testenv.Sandbox(t)
	for name, script := range map[string]string{
		"exits": "setsid sleep 600 & echo", "is stopped": "setsid sleep 600 & echo; wait",
	} {
		t.Run(name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			cmd, err := sandbox.Box{}.Command(ctx, "sh", "-c", script)
			reader, writer, pipeErr := os.Pipe()
			if err := errors.Join(err, pipeErr); err != nil {
				t.Fatal(err)
			}
			defer reader.Close()
			cmd.Stdout = writer
			if err := errors.Join(cmd.Start(), writer.Close(),
				reader.SetDeadline(time.Now().Add(2*time.Minute))); err != nil {
				t.Fatal(err)
			}
			if _, err := reader.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			if name == "is stopped" {
				stop()
			}
			_ = sandbox.Wait(cmd)
			if _, err := io.ReadAll(reader); err != nil {
				t.Fatalf("a process is still running: %v", err)
			}
		})
	}
}

func TestFailureToStartIsAnError(t *testing.T) {
	testenv.Sandbox(t)
	if _, err := (sandbox.Box{}).Run(t.Context(), "no-such-program"); err == nil ||
		!strings.Contains(err.Error(), "not installed") {
		t.Errorf("a missing program: %v", err)
	}
	absent := filepath.Join(t.TempDir(), "absent")
	if _, err := (sandbox.Box{Grants: config.Grants{Paths: []string{absent}}}).Run(t.Context(), "true"); err == nil ||
		!strings.Contains(err.Error(), absent) {
		t.Errorf("a missing granted path: %v", err)
	}
}
