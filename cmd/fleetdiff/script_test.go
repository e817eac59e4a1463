package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"fleetdiff/internal/testkit/testenv"
)

// TestScripts runs the stories in testdata/script with the real program. Beside
// testscript's own commands, they have those below and those of the two forges.
func TestScripts(t *testing.T) {
	bin := t.TempDir()
	if err := os.Symlink(testenv.Binary(t), filepath.Join(bin, "fleetdiff")); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                "testdata/script",
		WorkdirRoot:        t.TempDir(), // a story's repository must outlive the forge that serves it
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("TESTDATA", filepath.Join(testenv.Root(), "cmd", "fleetdiff", "testdata"))
			env.Values[storyKey{}] = &story{t: env.T().(testing.TB), repo: filepath.Join(env.WorkDir, "fleet")}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"commit": scriptCommand(commit),
			"exits":  scriptCommand(exits),
			"needs":  scriptCommand(needs),
			"gitlab": scriptCommand(gitlabCommand),
			"gerrit": scriptCommand(gerritCommand),
		},
	})
}

// A story is the state of one script.
type story struct {
	t      testing.TB
	repo   string
	gitlab gitlabStory
	gerrit gerritStory
}

type storyKey struct{}

// scriptCommand adapts a command that takes at least one argument and cannot be negated.
func scriptCommand(run func(*testscript.TestScript, *story, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) == 0 {
			ts.Fatalf("this command needs arguments, and cannot follow !")
		}
		run(ts, ts.Value(storyKey{}).(*story), args)
	}
}

// commit BRANCH FOLDER [MESSAGE] commits a folder's files to the repository $WORK/fleet.
// The first call makes the repository; a new branch starts from main. It leaves main checked out.
func commit(ts *testscript.TestScript, s *story, args []string) {
	branch, folder, message := args[0], args[1], "Edit"
	if len(args) > 2 {
		message = args[2]
	}
	if _, err := os.Stat(s.repo); err != nil {
		testenv.Git(s.t, "", "init", "--quiet", "-b", "main", s.repo)
		testenv.Commit(s.t, s.repo, "Start", nil)
	}
	if testenv.Git(s.t, s.repo, "branch", "--list", branch) == "" {
		testenv.Git(s.t, s.repo, "branch", branch, "main")
	}
	testenv.Git(s.t, s.repo, "checkout", "--quiet", branch)
	testenv.Commit(s.t, s.repo, message, testenv.Read(s.t, filepath.Join(ts.Getenv("WORK"), folder)))
	testenv.Git(s.t, s.repo, "checkout", "--quiet", "main")
}

// exits STATUS PROGRAM [ARG...] is exec for a command that must end with an exact status.
func exits(ts *testscript.TestScript, _ *story, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("the exit status is %d, want %d", got, want)
	}
}

// needs PROGRAM... skips the story unless the sandbox works and the programs are installed.
func needs(_ *testscript.TestScript, s *story, programs []string) {
	testenv.Sandbox(s.t)
	for _, program := range programs {
		testenv.Program(s.t, program)
	}
}
