package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/memo"
)

// These bound the answers that stay in memory: each host may have a question of its own about all others.
const (
	answersKept = 16
	largestKept = 1 << 20
)

// An Answerer is an engine at one tree.
type Answerer interface {
	Answer(ctx context.Context, question string, fleet engine.Fleet) (engine.Answer, error)
}

// A View is one side of a fleet as it stands between two rounds. It is safe for concurrent use.
type View struct {
	answerer Answerer
	topics   map[string]engine.Topic
	answers  memo.Map[string, answered]
	shares   memo.Map[string, map[string]string]
	digests  memo.Map[string, string]

	mu sync.Mutex
	// missed are the topics that answers looked for, and that were not gathered.
	missed map[string]bool
}

type answered struct {
	engine.Answer
	err error
}

// Views are the two sides of a fleet.
type Views [2]*View

// NewView returns a fleet in which nobody exports anything.
func NewView(answerer Answerer) *View {
	v := &View{answerer: answerer, missed: map[string]bool{}}
	v.answers.Limit, v.shares.Limit = answersKept, 4*answersKept
	return v
}

// Update moves the views on to a state. A side whose exports are the same keeps its answers.
func (views *Views) Update(s *State) {
	for side, old := range views {
		topics := map[string]engine.Topic{}
		for _, name := range s.Topics {
			if topic, gathered := s.topic(Side(side), name); gathered {
				topics[name] = topic
			}
		}
		if !maps.EqualFunc(topics, old.topics, func(a, b engine.Topic) bool { return a.ID == b.ID }) {
			views[side] = NewView(old.answerer)
			views[side].topics = topics
		}
	}
}

func (s *State) topic(side Side, name string) (topic engine.Topic, gathered bool) {
	var ids []string
	for _, m := range s.Members {
		visit := m.offers(side)
		if visit != nil && !s.Live && m.active() && visit.lacks(name) {
			return engine.Topic{}, false
		}
		id := visit.exports()[name]
		if id == "" || s.Live && m.offers(Base).exports()[name] == m.offers(Head).exports()[name] {
			continue
		}
		ids = append(ids, m.Name, id)
		topic.Exports = append(topic.Exports, engine.Export{Target: m.Name, Data: s.Blobs[id]})
	}
	if len(ids) > 0 {
		topic.ID = digest.Of(ids...)
	}
	return topic, true
}

// Topic implements engine.Fleet.
func (v *View) Topic(name string) engine.Topic {
	topic, gathered := v.topics[name]
	if !gathered {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.missed[name] = true
	}
	return topic
}

func (v *View) missedTopics() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.missed))
}

// Ask answers a question.
func (v *View) Ask(ctx context.Context, question string) (engine.Answer, error) {
	found := v.answers.Get(question, func() answered {
		answer, err := v.answerer.Answer(ctx, question, v)
		return answered{answer, err}
	})
	if len(found.Data) > largestKept {
		v.answers.Forget(question)
	}
	return found.Answer, found.err
}

// from returns who has which share in an answer. One that fails comes from nobody.
func (v *View) from(ctx context.Context, question string) map[string]string {
	return v.shares.Get(question, func() map[string]string {
		answer, _ := v.Ask(ctx, question)
		return answer.From
	})
}

func digestOf(answer engine.Answer, err error) string {
	if err != nil {
		return digest.Of(err.Error())
	}
	return digest.OfBytes(answer.Data)
}

func (v *View) digest(ctx context.Context, question string) string {
	return v.digests.Get(question, func() string { return digestOf(v.Ask(ctx, question)) })
}

// Holds reports whether the questions still have the answers that they got.
func (v *View) Holds(ctx context.Context, asked []Asked) bool {
	holds := true
	for _, one := range asked { // all of them, so that their topics are gathered together
		holds = v.digest(ctx, one.Question) == one.Answer && holds
	}
	return holds
}

// Differ reports whether any of the questions has another answer on the head than on the base.
func (views Views) Differ(ctx context.Context, asked []Asked) bool {
	return slices.ContainsFunc(asked, func(one Asked) bool {
		return views[Base].digest(ctx, one.Question) != views[Head].digest(ctx, one.Question)
	})
}

// Through returns, in order, the targets whose shares make the answers differ between the sides.
func (views Views) Through(ctx context.Context, asked []Asked) []string {
	through := map[string]bool{}
	for i, one := range asked {
		if !views.Differ(ctx, asked[i:i+1]) {
			continue
		}
		before, after := views[Base].from(ctx, one.Question), views[Head].from(ctx, one.Question)
		for _, shares := range []map[string]string{before, after} {
			for target := range shares {
				if before[target] != after[target] {
					through[target] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(through))
}

// A Log answers one evaluation's questions, and notes them. It is safe for concurrent use.
type Log struct {
	view    *View
	mu      sync.Mutex
	answers map[string]string
}

// NewLog returns an empty log.
func (v *View) NewLog() *Log { return &Log{view: v, answers: map[string]string{}} }

// Ask is an engine.Ask.
func (l *Log) Ask(ctx context.Context, question string) (engine.Answer, error) {
	answer, err := l.view.Ask(ctx, question)
	l.Add(Asked{question, l.view.digests.Get(question, func() string { return digestOf(answer, err) })})
	l.view.shares.Get(question, func() map[string]string { return answer.From })
	return answer, err
}

// Add notes questions that were asked on the evaluation's behalf.
func (l *Log) Add(asked ...Asked) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, one := range asked {
		l.answers[one.Question] = one.Answer
	}
}

// Asked returns the questions in order.
func (l *Log) Asked() (asked []Asked) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, question := range slices.Sorted(maps.Keys(l.answers)) {
		asked = append(asked, Asked{question, l.answers[question]})
	}
	return asked
}
