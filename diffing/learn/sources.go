package learn

import (
	"errors"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/inputs"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/secrets"
)

// Sources reads files for the secrets that they spell out. A tool that fails may quote
// one, and leaves no snapshot to learn it from. It is safe for concurrent use.
type Sources struct {
	known *Secrets
	// files holds them by the path and id of their file.
	files memo.Map[[2]string, []string]
	// changed holds those of the changed files, on both sides.
	changed func() *secrets.Pieces
}

// NewSources reads no file until a message needs it.
func NewSources(known *Secrets, change *inputs.Change) *Sources {
	s := &Sources{known: known}
	s.changed = sync.OnceValue(func() *secrets.Pieces {
		var paths []string
		for _, file := range change.Files {
			paths = append(paths, file.Path)
		}
		return secrets.NewPieces(append(s.in(change.Base, paths), s.in(change.Head, paths)...))
	})
	return s
}

// in skips a path that is no file of the tree, or that cannot be read: no tool could read that either.
func (s *Sources) in(tree *git.Tree, paths []string) (found []string) {
	for _, path := range paths {
		file, exists := tree.Lookup(path)
		if !exists || !file.Readable() || s.known.ctx.Err() != nil {
			continue
		}
		found = append(found, s.files.Get([2]string{path, file.ID}, func() []string {
			source, _ := tree.ReadFile(path)
			return s.known.blankRedactor().SecretsInSource(path, string(source))
		})...)
	}
	return found
}

// hideInError keeps err as it is, for errors.Is, unless its text holds a secret.
func hideInError(err error, hide func(string) string) error {
	text := hide(err.Error())
	if text == err.Error() {
		return err
	}
	if problem, is := errors.AsType[*engine.Problem](err); is {
		hidden := *problem
		hidden.Message = hide(problem.Message)
		return &hidden
	}
	return errors.New(text)
}

// HideChanged takes the secrets of the changed files out of a tool's message.
func (s *Sources) HideChanged(text string) string { return s.changed().Hide(text) }

// HideInError returns an error that may be logged.
func (s *Sources) HideInError(err error) error {
	return hideInError(err, func(text string) string { return s.known.Redactor().Message(s.HideChanged(text)) })
}
