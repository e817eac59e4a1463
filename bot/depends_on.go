package bot

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/report"
)

// maxDependencies bounds the calls and fetches that one change can cause.
const maxDependencies = 50

// A dependencyWalk follows the Depends-On lines and the topic of a change, and then those of each open change that
// it finds. Only the projects linked to the first change are read, whichever change names them.
type dependencyWalk struct {
	*reconciler
	// found has each dependency after those that it depends on, which is the order to merge them in.
	found []*dependency
	// seen has the changes that were read, and the first one.
	seen map[forge.ID]*dependency
	// path leads from the first change to the one in hand.
	path  []*dependency
	steps int
	// references replace the stored ones, so that those of earlier commits are forgotten.
	references map[string][]string
}

// readDependencies finds the changes that belong with this one.
func (r *reconciler) readDependencies(ctx context.Context) error {
	first := &dependency{}
	first.ID, first.Name, first.State = r.change.ID, r.change.Name, report.DependencyTogether
	w := &dependencyWalk{
		reconciler: r, seen: map[forge.ID]*dependency{first.ID: first}, references: map[string][]string{},
	}
	if err := w.follow(ctx, first, r.review); err != nil {
		return err
	}
	if w.steps > maxDependencies {
		w.addUnread(report.Dependency{Name: strconv.Itoa(maxDependencies), State: report.DependencyExcess}, forge.ID{})
	}
	r.dependencies, r.known.References = w.found, w.references
	return nil
}

// follow adds what an open change depends on.
func (w *dependencyWalk) follow(ctx context.Context, d *dependency, review forge.Review) error {
	w.path = append(w.path, d)
	defer func() { w.path = w.path[:len(w.path)-1] }()
	references, err := w.referencesOf(ctx, review)
	if err != nil {
		return err
	}
	topic, err := review.Together(ctx)
	if err != nil || len(references)+len(topic) == 0 {
		return err
	}
	if w.links.Sites == nil {
		remote, err := w.forge.Repository(ctx, w.change.Project, "")
		if err != nil {
			return err
		}
		w.links.Sites = remote.Sites
	}
	if err := w.addTopic(ctx, topic); err != nil {
		return err
	}
	for _, reference := range references {
		if err := w.addNamed(ctx, review, reference, topic); err != nil {
			return err
		}
	}
	return nil
}

// referencesOf returns what a change's Depends-On lines name. Its commits are read once.
func (w *dependencyWalk) referencesOf(ctx context.Context, review forge.Review) ([]string, error) {
	change := review.Change()
	commits := change.Target + ".." + change.Head
	inMessages, known := w.known.References[commits]
	if !known {
		messages, err := review.Messages(ctx)
		if err != nil {
			return nil, err
		}
		inMessages = forge.DependsOn(messages)
	}
	w.references[commits] = inMessages
	isInMessages := func(reference string) bool { return slices.Contains(inMessages, reference) }
	return slices.Concat(inMessages, slices.DeleteFunc(forge.DependsOn(change.Description), isInMessages)), nil
}

// addTopic adds the changes that are submitted with the one in hand, and so stand as it does.
func (w *dependencyWalk) addTopic(ctx context.Context, topic []forge.ID) error {
	state, isFirst := w.path[len(w.path)-1].State, len(w.path) == 1
	if state == report.DependencyTogether && !isFirst {
		return nil // its topic is that of the first change
	}
	// All are read before any is followed, so that none is taken for a change that must merge earlier.
	var read []reading
	for _, id := range topic {
		if w.seen[id] != nil || !w.isLinked(id.Project) || !isFirst && !w.step() {
			continue
		}
		one, err := w.read(ctx, id, "a change of its topic", state)
		if err != nil {
			return err
		}
		read = append(read, one)
	}
	for _, one := range read {
		if err := w.add(ctx, one); err != nil {
			return err
		}
	}
	return nil
}

// addNamed adds what a line of the change in hand names. It asks for no change of a project that is not linked.
func (w *dependencyWalk) addNamed(ctx context.Context, from forge.Review, reference string, topic []forge.ID) error {
	if !w.step() {
		return nil
	}
	ids, err := from.Find(ctx, reference)
	if errors.Is(err, forge.ErrGone) {
		w.addUnread(w.unread(reference, report.DependencyUnreadable), forge.ID{})
		return nil
	}
	if err != nil {
		return err
	}
	if ids = slices.DeleteFunc(ids, func(id forge.ID) bool { return !w.isLinked(id.Project) }); len(ids) == 0 {
		w.addUnread(w.unread(reference, report.DependencyUnlinked), forge.ID{})
	}
	for i, id := range ids {
		if slices.Contains(topic, id) || i > 0 && !w.step() {
			continue
		}
		one, err := w.read(ctx, id, reference, report.DependencyOpen)
		if err == nil {
			err = w.add(ctx, one)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// step counts one, and reports whether it is within the limit.
func (w *dependencyWalk) step() bool {
	w.steps++
	return w.steps <= maxDependencies
}

// A reading is a dependency that has yet to be added. open is set if it must be followed first.
type reading struct {
	*dependency
	open forge.Review
}

// read reads a change, which gets the given state if it is open, and the given name if it cannot
// be read. The reading is empty if the change was read before, or cannot be.
func (w *dependencyWalk) read(
	ctx context.Context, id forge.ID, name string, open report.DependencyState,
) (reading, error) {
	if earlier := w.seen[id]; earlier != nil {
		w.meetAgain(earlier)
		return reading{}, nil
	}
	review, err := w.forge.Review(ctx, id)
	if err != nil && !errors.Is(err, forge.ErrGone) && !forge.OnlyRefused(err) {
		return reading{}, err
	}
	// A project answers to its old name, and on GitLab in any letter case.
	if err != nil || review.Change().Private || !w.isLinked(review.Change().Project) {
		w.addUnread(w.unread(name, report.DependencyUnreadable), id)
		return reading{}, nil
	}
	change := review.Change()
	if earlier := w.seen[change.ID]; earlier != nil {
		w.meetAgain(earlier)
		return reading{}, nil
	}
	d := &dependency{}
	d.ID, d.Name, d.URL, d.Through = change.ID, change.Name, change.URL, w.through()
	w.seen[d.ID] = d
	switch {
	case change.Merged:
		d.State, d.Target = report.DependencyMerged, change.Target
	case !change.Open:
		d.State = report.DependencyAbandoned
	case change.Head == "":
		d.State = report.DependencyOpen
	case change.Project == w.change.Project: // a change is stacked on one of its own project, not merged with it
		d.State = report.DependencyOpen
		return reading{d, review}, nil
	default:
		d.State, d.Commit, d.Target, d.MergeBase, d.review = open, change.Head, change.Target, change.MergeBase, review
		return reading{d, review}, nil
	}
	return reading{dependency: d}, nil
}

func (w *dependencyWalk) add(ctx context.Context, one reading) (err error) {
	if one.open != nil {
		err = w.follow(ctx, one.dependency, one.open)
	}
	if one.dependency != nil {
		w.found = append(w.found, one.dependency)
	}
	return err
}

// meetAgain names the cycle, if the change in hand depends on one that cannot merge before it.
func (w *dependencyWalk) meetAgain(earlier *dependency) {
	inHand, start := w.path[len(w.path)-1], slices.Index(w.path, earlier)
	if earlier.State == report.DependencyTogether {
		start = max(start, 0)
	}
	if start < 0 || inHand == earlier || inHand.State == report.DependencyTogether {
		return
	}
	var names []string
	for _, d := range w.path[start:] {
		names = append(names, d.Name)
	}
	cycle := strings.Join(append(names, earlier.Name), " → ")
	w.addUnread(report.Dependency{Name: cycle, State: report.DependencyCycle}, forge.ID{})
}

// through names the change in hand, unless that is the first.
func (w *dependencyWalk) through() string {
	if len(w.path) == 1 {
		return ""
	}
	return w.path[len(w.path)-1].Name
}

// unread quotes only what the first change's author wrote: its readers may not be those of another change.
func (w *dependencyWalk) unread(written string, state report.DependencyState) report.Dependency {
	if through := w.through(); through != "" {
		return report.Dependency{State: state, Through: through}
	}
	return report.Dependency{Name: written, State: state}
}

func (w *dependencyWalk) addUnread(described report.Dependency, id forge.ID) {
	d := &dependency{}
	d.Dependency.Dependency, d.ID = described, id
	if !slices.ContainsFunc(w.found, func(other *dependency) bool { return other.Dependency == d.Dependency }) {
		w.found = append(w.found, d)
	}
}
