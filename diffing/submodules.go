package diffing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/inputs"
	"fleetdiff/internal/git"
)

// A missingSubmodule is one that either tree could not be given.
type missingSubmodule struct {
	path, why string
	// names are its path and those of the symlinks that lead into it.
	names []string
	// moved is set if the change does something to it.
	moved bool
}

func (m missingSubmodule) String() string {
	return fmt.Sprintf("The submodule `%s` could not be read: %s.", m.path, m.why)
}

// findMissing leaves out those that the settings call inert.
func (s *Session) findMissing() (found []missingSubmodule) {
	inert := s.job.Settings.Inert
	for _, tree := range []*git.Tree{s.job.Head, s.job.Base} {
		for _, file := range tree.Under(".") {
			listed := func(m missingSubmodule) bool { return m.path == file.Path }
			if file.Mode != git.Submodule || file.Real != "" || slices.ContainsFunc(found, listed) ||
				inert.Match(file.Path) || inert.Match(file.Path+"/any") {
				continue
			}
			_, moved := s.change.File(file.Path)
			why := cmp.Or(tree.WhyMissing(file.Path), "it was not fetched")
			found = append(found, missingSubmodule{file.Path, why, namesOf(tree, file.Path), moved})
		}
	}
	return found
}

func namesOf(tree *git.Tree, submodule string) (names []string) {
	for _, file := range tree.Under(".") {
		if file.Readable() {
			continue
		}
		if behind, inside := tree.RealPath(file.Path); inside && git.Within(submodule, behind) {
			names = append(names, file.Path)
		}
	}
	return names
}

func (m missingSubmodule) isReadBy(in engine.Input) bool {
	return slices.ContainsFunc(m.names, func(name string) bool {
		covers := (in.Kind == engine.Folder || in.Kind == engine.Listing) && git.Within(in.Path, name)
		return covers || git.Within(name, in.Path) || strings.Contains(in.Key, name+"/")
	})
}

// missingFor returns the submodules that a target with some inputs lacks: those
// that it looked into, and those among its engine's files, where any may count.
func (s *Session) missingFor(ctx context.Context, e *openEngine, read []engine.Input) (lacking []missingSubmodule) {
	for _, m := range s.missing {
		isOwn := e.ownsMissing.Get(m.path, func() bool {
			before, baseErr := e.base.Read(ctx, engine.Input{Kind: engine.Everything})
			after, headErr := e.head.Read(ctx, engine.Input{Kind: engine.Everything})
			isName := func(part engine.Part) bool { return slices.Contains(m.names, part.File) }
			return baseErr != nil || headErr != nil || slices.ContainsFunc(slices.Concat(before, after), isName)
		})
		if isOwn || slices.ContainsFunc(read, m.isReadBy) {
			lacking = append(lacking, m)
		}
	}
	return lacking
}

// submoduleGaps are entered by any of the engine's files, since what the submodule would have a target read is unknown.
func submoduleGaps(lacking []missingSubmodule) (gaps []engine.Gap) {
	for _, m := range lacking {
		gaps = append(gaps, engine.Gap{Through: engine.Input{Kind: engine.Everything},
			Message: m.String() + " If nothing depends on it, name it under `inert`."})
	}
	return gaps
}

// accountForSubmodules adds the gaps of a target's missing submodules. It
// returns an error if what the sides gave may be their doing, not the change's.
func (ev *evaluation) accountForSubmodules(ctx context.Context, read []engine.Input) error {
	s := ev.session
	for _, m := range s.missingFor(ctx, ev.engine, read) {
		hit := s.gapsHit(ctx, ev.engine, ev.task.Name, submoduleGaps([]missingSubmodule{m}))
		if ev.Target.Touched && (m.moved || ev.Before.Failed() || len(hit) == 0) {
			return errors.New(m.String())
		}
		ev.gaps = append(ev.gaps, hit...)
	}
	return nil
}

// tellMissing names every missing submodule. One that the change moves may hold anything, so that blocks.
func (s *Session) tellMissing(selection *Selection) {
	for _, m := range s.missing {
		if m.moved {
			selection.Errors = append(selection.Errors,
				fmt.Sprintf("The change moves the submodule `%s`, which could not be read: %s.", m.path, m.why))
		} else {
			selection.RoutineNotes = append(selection.RoutineNotes, m.String())
		}
	}
}

// blameMissing adds a likely cause to the error of a run that finds nothing to evaluate.
func (s *Session) blameMissing(err error) error {
	for _, m := range s.missing {
		err = fmt.Errorf("%w. %s", err, strings.TrimSuffix(m.String(), "."))
	}
	return err
}

// isInert also goes by a file's name in its own repository.
func (s *Session) isInert(name string) bool {
	_, inHead := s.job.Head.Locate(name)
	_, inBase := s.job.Base.Locate(name)
	return inputs.IsInert(name, s.job.Settings.Inert) ||
		inHead != name && inputs.IsInert(inHead, nil) || inBase != name && inputs.IsInert(inBase, nil)
}
