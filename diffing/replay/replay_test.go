package replay_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/replay"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/cache"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

// A site is a history, and an engine that gives each host its own file, the file "forgotten"
// without naming it as an input, and the file "facts" of the trusted tree.
type site struct {
	evaluations atomic.Int32
	down        func(request engine.Request) bool
}

func (s *site) find(setup *engine.Setup, trees ...*git.Tree) ([]engine.Engine, error) {
	evaluate := func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
		name, text := "hosts/"+request.Target, request.Saved
		if text == nil {
			if s.down != nil && s.down(request) {
				return nil, errors.New("the tool is down")
			}
			s.evaluations.Add(1)
			own, _ := tree.ReadFile(name)
			forgotten, _ := tree.ReadFile("forgotten")
			facts, _ := trees[0].ReadFile("facts")
			text = fmt.Appendf(nil, "%s %s %s", own, forgotten, facts)
		}
		return &engine.Snapshot{
			Items:  []engine.Item{{Address: "all", Value: value.NewString(string(text))}},
			Inputs: []engine.Input{{Kind: engine.File, Path: name}}, Saved: text,
		}, nil
	}
	info := engine.Info{Name: "test", Noun: "host", Unit: "resource", Cached: true}
	return enginetest.Scripted{Info: info, Evaluate: evaluate}.Find(setup)
}

func (s *site) replay(t *testing.T, verify bool, history ...testenv.Files) *replay.Result {
	t.Helper()
	dir, store := testenv.NewRepo(t, testenv.Files{"hosts/a": "1", "hosts/b": "1"}), cache.Dir(t.TempDir())
	for _, edits := range history {
		testenv.Commit(t, dir, "Edit", edits)
	}
	repo, err := git.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()
	commits, err := repo.FirstParents(t.Context(), "main", 100)
	if err != nil {
		t.Fatal(err)
	}
	result, err := replay.Run(t.Context(), commits, replay.Options{
		Repo: dir, Engines: []engine.Finder{s.find}, Verify: verify,
		NewJob: func(ctx context.Context, repo *git.Repo, change report.Change) (*diffing.Job, error) {
			base, head, err := repo.Sides(ctx, change.Base, change.Head)
			return &diffing.Job{Base: base, Head: head, Change: change, Cache: store}, err
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func rows(result *replay.Result) string {
	var all []string
	for _, c := range result.Commits {
		all = append(all, fmt.Sprintf("%d/%d/%d%v%v", c.Changed, c.Evaluated, c.Targets, c.Missed, c.Unverified))
	}
	return strings.Join(all, " ")
}

func TestOnlyVerifyFindsAMissedTarget(t *testing.T) {
	history := []testenv.Files{{"hosts/a": "2"}, {"forgotten": "1"}, {"hosts/b": "2"}}
	if got := rows(new(site).replay(t, false, history[:2]...)); got != "1/1/2[][] 0/0/2[][]" {
		t.Errorf("got %s", got)
	}
	result := new(site).replay(t, true, history...)
	if got := rows(result); got != "1/1/2[][] 0/0/2[a b][] 1/1/2[][]" || result.Totals.Missed != 2 ||
		result.Totals.Unread != 1 {
		t.Errorf("got %s and %+v", got, result.Totals)
	}
}

func TestVerifyEvaluatesEachTreeOnce(t *testing.T) {
	var plain, verified site
	history := []testenv.Files{{"hosts/a": "2"}, {"README.md": ""}, {"hosts/b": "2"}}
	plain.replay(t, false, history...)
	verified.replay(t, true, history...)
	if more := verified.evaluations.Load() - plain.evaluations.Load(); more != 4*2 {
		t.Errorf("verifying 2 hosts in 4 trees took %d evaluations", more)
	}
}

func TestNewFactsAreNoMissOfTheNextCommit(t *testing.T) {
	result := new(site).replay(t, true, testenv.Files{"facts": "new"}, testenv.Files{"README.md": ""})
	if got := rows(result); got != "0/0/2[][] 0/0/2[][]" {
		t.Errorf("got %s", got)
	}
}

func TestATargetThatCannotBeEvaluatedIsNotVerified(t *testing.T) {
	var s site
	var calls atomic.Int32
	s.down = func(request engine.Request) bool { return request.Target == "b" && calls.Add(1) > 1 }
	if got := rows(s.replay(t, true, testenv.Files{"hosts/a": "2"})); got != "1/1/2[][b]" {
		t.Errorf("got %s", got)
	}
}

func TestNothingIsVerifiedWhileTheToolIsDown(t *testing.T) {
	s := site{down: func(engine.Request) bool { return true }}
	result := s.replay(t, true, testenv.Files{"hosts/a": "2"})
	if got := rows(result); got != "0/0/2[][a b]" || result.Commits[0].Failure != "the tool is down" {
		t.Errorf("got %s, because %q", got, result.Commits[0].Failure)
	}
}
