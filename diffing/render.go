package diffing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/redact"
	"fleetdiff/internal/parallel"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/selector"
	"fleetdiff/internal/value"
)

// A Rendering is what one target gets at the head, or why it gets nothing.
type Rendering struct {
	Name string
	// JSON is an object of the target's items by address. It is valid until the next rendering.
	JSON  []byte
	Error string
}

// A renderSlot is one target of a batch, with a buffer that later batches use again.
type renderSlot struct {
	Rendering
	engine *openEngine
	// named is set if the target was asked for whatever it holds.
	named, skipped bool
}

// Render evaluates the head of the targets that names pick, or of all targets,
// and hands them to emit in order. Secrets are hidden unless showSecrets is set.
func (s *Session) Render(ctx context.Context, names selector.Set, showSecrets bool, emit func(Rendering) error) error {
	slots, err := s.renderSlots(ctx, names)
	if err != nil {
		return err
	}
	// Working in batches keeps the order without holding the whole fleet.
	buffers := make([][]byte, 16*s.job.Workers())
	for batch := range slices.Chunk(slots, len(buffers)) {
		for i, slot := range batch {
			slot.JSON = buffers[i][:0]
		}
		parallel.Each(s.job.Workers(), batch, func(slot *renderSlot) {
			s.render(ctx, slot, names, showSecrets)
		})
		for i, slot := range batch {
			if !slot.skipped {
				if err := cmp.Or(ctx.Err(), emit(slot.Rendering)); err != nil {
					return err
				}
			}
			buffers[i], slot.JSON = slot.JSON, nil
		}
	}
	return nil
}

func (s *Session) renderSlots(ctx context.Context, names selector.Set) (slots []*renderSlot, err error) {
	surveys, problems := s.Survey(ctx)
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	matched := make([]bool, len(names))
	for _, survey := range surveys {
		e, err := s.engine(survey.Name)
		if err != nil {
			return nil, err
		}
		for _, name := range survey.Targets {
			named := matchName(names, name, matched) || len(names) == 0
			if named || names.NeedsContent() && !e.info.Plans {
				slots = append(slots, &renderSlot{Rendering: Rendering{Name: name}, engine: e, named: named})
			}
		}
	}
	for i, one := range names {
		if one.ByName() && !matched[i] {
			return nil, fmt.Errorf("there is no host %q; `fleetdiff render` with no host prints them all", one)
		}
	}
	slices.SortStableFunc(slots, func(a, b *renderSlot) int { return strings.Compare(a.Name, b.Name) })
	return slots, nil
}

// evaluateAlone is evaluateHead for a job with one tree. If the target asks about others, and again
// wants that with what it got without them, it first has the whole fleet settle.
func (s *Session) evaluateAlone(
	ctx context.Context, e *openEngine, target string, again func(error) bool,
) (*engine.Snapshot, error) {
	log := fleet.NewView(e.head).NewLog()
	snapshot, err := e.evaluateHead(ctx, target, log.Ask)
	if len(log.Asked()) == 0 || e.info.Plans || !again(err) {
		return snapshot, err
	}
	view, err := e.settled.Get(func() (*fleet.View, error) {
		err := s.warm(ctx, e)
		return e.views[fleet.Base], err
	})
	if err != nil {
		return nil, fmt.Errorf("it reads from other targets: %w", err)
	}
	return e.evaluateHead(ctx, target, view.Ask)
}

// evaluateHead turns problems into an error, and returns their snapshot with it.
func (e *openEngine) evaluateHead(ctx context.Context, target string, ask engine.Ask) (*engine.Snapshot, error) {
	snapshot, err := e.head.Evaluate(ctx, engine.Request{Target: target, Ask: ask})
	if err == nil && snapshot.Unfinished != "" {
		err = errors.New(snapshot.Unfinished)
	}
	if err != nil || !snapshot.Failed() {
		return snapshot, err
	}
	var lines []string
	for _, problem := range snapshot.Problems {
		lines = append(lines, problem.String())
	}
	return snapshot, errors.New(strings.Join(lines, "\n"))
}

func (s *Session) render(ctx context.Context, slot *renderSlot, names selector.Set, showSecrets bool) {
	snapshot, err := s.evaluateAlone(ctx, slot.engine, slot.Name, func(error) bool { return true })
	// Of a target that fails before it has any contents, nothing says that the selectors do not pick it.
	if !slot.named && snapshot != nil && (err == nil || len(snapshot.Contents.Classes) > 0) {
		if slot.skipped = !names.MatchContent(snapshot.Contents.Classes, snapshot.Contents.Types); slot.skipped {
			return
		}
	}
	if err != nil {
		if slot.Error = err.Error(); !showSecrets {
			slot.Error = s.secrets.Redactor(snapshot).Message(slot.Error)
		}
		return
	}
	items := make(map[string]*value.Value, len(snapshot.Items))
	for _, item := range snapshot.Items {
		if item.Value != nil {
			items[item.Address] = item.Value
		}
	}
	data := value.NewMap(items)
	if !showSecrets {
		redactor := s.secrets.Redactor(snapshot)
		redactor.LearnShapes(data)
		data = redact.Value(redactor, data, secrets.Scope{})
	}
	slot.JSON = data.AppendJSON(slot.JSON)
}
