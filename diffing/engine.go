package diffing

import (
	"context"
	"runtime"
	"time"

	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/selector"
)

// A Job is one comparison. It must not be changed once a run has started.
type Job struct {
	// Base is the target branch's tip, and Head the change merged into it.
	// Both are nil when saved files are compared.
	Base, Head *git.Tree
	Change     Change
	// Settings come from a trusted branch, never from the change.
	Settings config.Repo
	Grants   config.Grants
	// Selectors add to the automatic choice of targets; with Only, they replace it.
	Selectors selector.Set
	Only      bool
	// All evaluates every target.
	All bool
	// Jobs is how many targets are evaluated at once; the default is the number of cores.
	Jobs int
	// Started is when the time budget began, for a job shared among machines; the default is now.
	Started time.Time
	// Cache belongs to this project alone, and may be nil. Engines put only what Base gave.
	Cache Cache
	// KeepItems fills Target.Items, which PCC's format needs.
	KeepItems bool
	// Notes are added to the report's own.
	Notes []string
	// Progress, if set, is called as targets finish, one call at a time.
	Progress func(done, total int)
}

// Workers returns Jobs, or its default.
func (j *Job) Workers() int {
	if j.Jobs > 0 {
		return j.Jobs
	}
	return runtime.GOMAXPROCS(0)
}

// A Cache keeps bytes between runs. It may forget anything at any time.
type Cache interface {
	Get(key string) ([]byte, bool)
	Put(key string, data []byte)
}

// An Opener returns the engines that it finds work for in either tree of a
// job, usually one or none. It should be quick, and start no process.
type Opener func(job *Job) ([]Engine, error)

// An Engine makes snapshots of one kind of target.
type Engine interface {
	Traits() Traits
	// Candidates lists every target of either side, and which of them the change may touch.
	Candidates(ctx context.Context) ([]Candidate, error)
	// Evaluate is called concurrently, for a target's base before its head,
	// and only for a side that has the target. It must work without Candidates
	// having been called, since a shard may run on another machine.
	//
	// Code that does not render is a snapshot with Problems. An error means
	// that the tool, sandbox or credentials failed, and leaves the target unchecked.
	Evaluate(ctx context.Context, side Side, target string) (*Snapshot, error)
	Close() error
}

// Traits describe an engine.
type Traits struct {
	// Name is unique in a run.
	Name string `json:"name"`
	// Noun is what a target is called, and Unit what is counted in one: "host" and "key".
	Noun string `json:"noun"`
	Unit string `json:"unit"`
	// Plans is set if items are planned actions, so that a delete destroys something.
	Plans bool `json:"plans,omitempty"`
	// Rechecks is set if one tree may give different values twice; Evaluate is then asked for BaseAgain.
	Rechecks bool `json:"-"`
	// Caches is set if evaluating the base ahead of time speeds up later runs.
	Caches bool `json:"-"`
	// Instant is set if a target takes milliseconds, so that sharing a run among machines gains nothing.
	Instant bool `json:"-"`
}

// Side is which tree to evaluate.
type Side uint8

// The sides of a job.
const (
	Base Side = iota
	Head
	// BaseAgain is the base evaluated afresh, past any cache.
	BaseAgain
)

// Tree returns the tree of one side.
func (j *Job) Tree(side Side) *git.Tree {
	if side == Head {
		return j.Head
	}
	return j.Base
}

// A Candidate is a target before it is evaluated.
type Candidate struct {
	Name string
	// Kind gathers similar targets, such as the hosts of a role. The default is the name up to its number.
	Kind           string
	InBase, InHead bool
	// Touched is false only if recorded inputs prove that the change leaves the target alone.
	Touched bool
	// Requested is set if the job's O:, P:, C: or R: selectors pick the target.
	Requested bool
	// Reason completes "selected because …" or "left out because …". Many
	// targets should share one, and `backticks` mark names.
	Reason string
	// Note is for the reader of a report that leaves the target out.
	Note string
	// Cost orders the work, dearest first; any unit will do.
	Cost float64
}
