package diffing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// Render evaluates the head of the targets that names pick, or of all targets,
// and hands them to emit in order. Secrets are hidden unless showSecrets is set.
func (s *Session) Render(ctx context.Context, names selector.Set, showSecrets bool, emit func(Rendering) error) error {
	tasks, err := s.headTargets(ctx, names)
	if err != nil {
		return err
	}
	type slot struct {
		task Task
		Rendering
	}
	models := &jsonModels{}
	models.byClasses.Limit = 48
	// Working in batches keeps the order without holding the whole fleet.
	reused := make([]slot, 16*s.job.Workers())
	for batch := range slices.Chunk(tasks, len(reused)) {
		slots := make([]*slot, len(batch))
		for i, task := range batch {
			slots[i], reused[i].task = &reused[i], task
		}
		inParallel(s.job.Workers(), slots, func(one *slot) { one.Rendering = s.render(ctx, one.task, showSecrets, models, one.JSON) })
		for _, one := range slots {
			if err := cmp.Or(ctx.Err(), emit(one.Rendering)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Session) headTargets(ctx context.Context, names selector.Set) ([]Task, error) {
	var tasks []Task
	matched := make([]bool, len(names))
	for _, engine := range s.engines {
		candidates, err := engine.Candidates(ctx)
		if err != nil {
			return nil, s.redactError(fmt.Errorf("%s: %w", engine.Traits().Name, err))
		}
		for _, candidate := range candidates {
			if candidate.InHead && (matchName(names, candidate.Name, matched) || candidate.Requested || len(names) == 0) {
				tasks = append(tasks, Task{Engine: engine.Traits().Name, Candidate: candidate})
			}
		}
	}
	for i, one := range names {
		if one.ByName() && !matched[i] {
			return nil, fmt.Errorf("there is no host %q; `fleetdiff render` with no host prints them all", one)
		}
	}
	slices.SortStableFunc(tasks, func(a, b Task) int { return strings.Compare(a.Name, b.Name) })
	return tasks, nil
}

func (s *Session) evaluateHead(ctx context.Context, task Task) (*comparison, error) {
	c := &comparison{session: s, redactor: s.newRedactor()}
	engine, err := s.engine(task.Engine)
	if err == nil {
		c.after, err = engine.Evaluate(ctx, Head, task.Name)
	}
	if err == nil && c.after.failed() {
		var lines []string
		for _, problem := range c.after.Problems {
			lines = append(lines, problem.String())
		}
		err = errors.New(strings.Join(lines, "\n"))
	}
	return c, err
}

func (s *Session) render(ctx context.Context, task Task, showSecrets bool, models *jsonModels, buffer []byte) Rendering {
	c, err := s.evaluateHead(ctx, task)
	if err != nil && showSecrets {
		return Rendering{Name: task.Name, Error: err.Error()}
	} else if err != nil {
		return Rendering{Name: task.Name, Error: c.secrets().Text(err.Error())}
	}
	var classes *value.Value
	items := make(map[string]*value.Value, len(c.after.Items))
	for _, item := range c.after.Items {
		if item.Value != nil {
			items[item.Address] = item.Value
		}
		if item.Role == Uncounted {
			classes = item.Value
		}
	}
	data := value.NewMap(items)
	if !showSecrets {
		data = c.publish(data, secrets.Scope{})
	}
	return Rendering{Name: task.Name, JSON: models.append(buffer[:0], data, classes)}
}

func (c *comparison) publish(v *value.Value, scope secrets.Scope) *value.Value {
	c.secrets().LearnShapes(v)
	return secrets.Rewrite(c.secrets().Mask(v, scope), func(text string) string { return secrets.Show(text, nil) })
}
