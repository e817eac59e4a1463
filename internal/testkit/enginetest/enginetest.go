// Package enginetest opens engines for tests, as the core would.
package enginetest

import (
	"slices"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
)

// Find returns what a finder makes of a job. The engines are closed with the test.
func Find(t *testing.T, job *diffing.Job, find engine.Finder) ([]engine.Engine, error) {
	setup := &engine.Setup{Settings: job.Settings, Grants: job.Grants, Workers: job.Workers()}
	engines, err := find(setup, job.Base, job.Head)
	for _, found := range engines {
		t.Cleanup(func() { _ = found.Close() })
	}
	return engines, err
}

// One returns the job's only engine.
func One(t *testing.T, job *diffing.Job, find engine.Finder) engine.Engine {
	t.Helper()
	engines, err := Find(t, job, find)
	if err != nil || len(engines) != 1 {
		t.Fatalf("found %d engines: %v", len(engines), err)
	}
	return engines[0]
}

// Open returns the job's only engine at one of its trees.
func Open(t *testing.T, job *diffing.Job, find engine.Finder, tree *git.Tree) engine.Evaluator {
	t.Helper()
	evaluator, err := One(t, job, find).Open(t.Context(), tree, job.Base)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = evaluator.Close() })
	return evaluator
}

func withSession(t *testing.T, job *diffing.Job, find engine.Finder, use func(*diffing.Session) error) {
	t.Helper()
	session, err := diffing.Open(t.Context(), job, find)
	if err == nil {
		defer session.Close()
		err = use(session)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Warm fills the job's cache from its base.
func Warm(t *testing.T, job *diffing.Job, find engine.Finder) {
	t.Helper()
	withSession(t, job, find, func(session *diffing.Session) error { return session.Warm(t.Context()) })
}

// Select returns what the job would evaluate.
func Select(t *testing.T, job *diffing.Job, find engine.Finder) (selection *diffing.Selection) {
	t.Helper()
	withSession(t, job, find, func(session *diffing.Session) (err error) {
		selection, err = session.Select(t.Context())
		return err
	})
	return selection
}

// Selected returns the names of the targets that the job would evaluate, in order, and a line for each reason.
func Selected(t *testing.T, job *diffing.Job, find engine.Finder) (names []string, reasons string) {
	t.Helper()
	for _, task := range Select(t, job, find).Work {
		names, reasons = append(names, task.Name), reasons+task.Reason+"\n"
	}
	slices.Sort(names)
	return names, reasons
}
