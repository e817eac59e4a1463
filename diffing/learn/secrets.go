// Package learn finds the secrets of a run in its snapshots and source files, so that
// their copies can be hidden wherever they turn up. Package redact does the hiding in a report.
package learn

import (
	"context"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/secrets"
)

// Secrets are those of every target that a run evaluates or finds in the cache,
// since a copy may be printed for any other. They are safe for concurrent use.
type Secrets struct {
	// ctx is the run's. Once it ends, texts are no longer read, but hidden whole.
	ctx   context.Context
	rules *secrets.Rules
	// granted are the variables that engines get, as NAME=value.
	granted []string
	// reported are those of the targets that have something to report, which every run of a change evaluates.
	// Which others a run meets depends on the cache and on --all.
	reported, others pool
}

// A pool is one set that many workers add to.
type pool struct {
	mu  sync.Mutex
	set secrets.Set
	// idle learners skip the values that they have already read for this set, as hosts share most of theirs.
	idle []*learner
}

// NewSecrets starts with none but the granted variables.
func NewSecrets(ctx context.Context, rules *secrets.Rules, granted []string) *Secrets {
	return &Secrets{ctx: ctx, rules: rules, granted: granted}
}

func (s *Secrets) blankRedactor() *secrets.Redactor { return s.rules.NewRedactorContext(s.ctx) }

// Redactor returns one that knows the granted variables, and the secrets of just these snapshots, which may be nil.
func (s *Secrets) Redactor(snapshots ...*engine.Snapshot) *secrets.Redactor {
	l := &learner{Redactor: s.blankRedactor()}
	for _, variable := range s.granted {
		l.LearnVariable(variable)
	}
	l.learn(snapshots...)
	return l.Redactor
}

// AddReported reads the snapshots of a target that has something to report.
func (s *Secrets) AddReported(snapshots ...*engine.Snapshot) { s.add(&s.reported, snapshots) }

// AddOthers reads the snapshots of any other target.
func (s *Secrets) AddOthers(snapshots ...*engine.Snapshot) { s.add(&s.others, snapshots) }

func (s *Secrets) add(p *pool, snapshots []*engine.Snapshot) {
	var l *learner
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		l, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()
	if l == nil {
		l = &learner{Redactor: s.blankRedactor()}
	}
	l.learn(snapshots...)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.set.Take(&l.Known)
	p.idle = append(p.idle, l)
}

// AddCached takes the secrets of a target's record.
func (s *Secrets) AddCached(found []string) {
	s.others.mu.Lock()
	defer s.others.mu.Unlock()
	s.others.set.Add(found...)
}

// Of returns the secrets of one snapshot, for its record.
func (s *Secrets) Of(snapshot *engine.Snapshot) []string {
	l := &learner{Redactor: s.blankRedactor()}
	l.learn(snapshot)
	return l.Known.All()
}

// All returns what has been added.
func (s *Secrets) All() (reported, others []string) { return s.reported.all(), s.others.all() }

func (p *pool) all() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = nil
	return p.set.All()
}
