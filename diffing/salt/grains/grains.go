// Package grains finds the minions of a Salt tree by their saved grains, and lends grains to those that a change adds.
package grains

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/input"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/value"
)

var (
	usualGrains = []string{"grains", "grains.json", "grains.yaml", "grains.yml"}
	extensions  = []string{".json", ".yaml", ".yml"}
)

// A Minion is a name with grains.
type Minion struct {
	Name, File string
	// Digest is equal for equal grains, and empty if there are none.
	Digest string
	// Lender is set if the grains are another minion's.
	Lender string
	// IsNode is set if a reclass inventory has it.
	IsNode bool
	read   func() (answer, error)
}

// None returns a minion that has only its name.
func None(name string) *Minion {
	return &Minion{Name: name, read: func() (answer, error) { return answer{text: dump.JSON("{}")}, nil }}
}

// Find reads a folder with a file for each minion, or one file for all.
func Find(ctx context.Context, tree *git.Tree, place string, grants config.Grants) (map[string]*Minion, error) {
	places := usualGrains
	if place != "" {
		places = []string{path.Clean(place)}
	}
	if path.IsAbs(place) {
		if !sandbox.Granted(grants.Paths, place) {
			return nil, fmt.Errorf("salt.grains: %s lies outside the repository, and the operator has not granted it",
				place)
		}
		return findOutside(ctx, places[0])
	}
	for _, place := range places {
		if tree.Has(place) {
			saved, err := readGrains(ctx, tree, place)
			return splitMinions(ctx, place, saved, err)
		}
		if minions, err := listMinions(tree, place); err != nil || len(minions) > 0 {
			return minions, err
		}
	}
	return map[string]*Minion{}, nil
}

func findOutside(ctx context.Context, place string) (map[string]*Minion, error) {
	if slices.Contains(extensions, strings.ToLower(path.Ext(place))) {
		data, err := input.Read(ctx, place)
		if err != nil {
			return nil, fmt.Errorf("reading the grains: %w", err)
		}
		saved, err := dump.Read(ctx, data)
		return splitMinions(ctx, path.Base(place), saved, err)
	}
	folder, err := git.Folder(place)
	if err != nil {
		return nil, fmt.Errorf("salt.grains: %w", err)
	}
	return listMinions(folder, ".")
}

func listMinions(tree *git.Tree, dir string) (map[string]*Minion, error) {
	minions := map[string]*Minion{}
	for _, file := range tree.Under(dir) {
		extension := path.Ext(file.Path)
		name := strings.TrimSuffix(path.Base(file.Path), extension)
		if !slices.Contains(extensions, strings.ToLower(extension)) || name == "" || name[0] == '.' {
			continue
		}
		if other := minions[name]; other != nil {
			return nil, fmt.Errorf("both %s and %s hold the grains of %s; keep one", other.File, file.Path, name)
		}
		minions[name] = &Minion{Name: name, File: file.Path, Digest: file.ID, read: func() (answer, error) {
			saved, err := readGrains(context.Background(), tree, file.Path) // the file of one minion is small
			if err != nil {
				return answer{}, err
			}
			return grainsOfOne(name, saved)
		}}
	}
	return minions, nil
}

func splitMinions(ctx context.Context, file string, saved *dump.Document, err error) (map[string]*Minion, error) {
	var all []answer
	if err == nil {
		all, err = grainsOfAll(saved)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the grains in %s: %w", file, err)
	}
	minions := map[string]*Minion{}
	for _, one := range all {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		minions[one.id] = &Minion{Name: one.id, File: file, Digest: one.digest(),
			read: func() (answer, error) { return one, nil }}
	}
	return minions, nil
}

// digest is the same for grains that are only laid out differently.
func (s answer) digest() string {
	if grains, err := s.text.Value(); err == nil {
		return digest.Of(string(grains.AppendJSON(nil)))
	}
	return digest.Of(string(s.text))
}

func readGrains(ctx context.Context, tree *git.Tree, file string) (*dump.Document, error) {
	data, err := tree.ReadFile(file)
	if err == nil {
		data, err = input.Text(data)
	}
	if err != nil {
		return nil, err
	}
	return dump.Read(ctx, data)
}

// build returns the saved grains, and the minion's id, of which a file's name may be only the start.
func (m *Minion) build() (id string, grains *value.Value, err error) {
	saved, err := m.read()
	if err != nil {
		return "", nil, err
	}
	text, err := saved.open()
	if err == nil {
		grains, err = text.Value()
	}
	switch own := grains.Get("id").Str(); {
	case m.Lender != "":
		return m.Name, asBorrower(m.Name, grains), err
	case saved.id != "" && saved.id != "local":
		return saved.id, grains, err
	case dump.SameHost(own, m.Name):
		return own, grains, err
	}
	return m.Name, grains, err
}

// Grains returns the minion's id, and what Salt would get from it, which always includes that id.
func (m *Minion) Grains() (string, *value.Value, *engine.Problem) {
	id, saved, err := m.build()
	if lineErr, ok := errors.AsType[*value.LineError](err); ok {
		return "", nil, &engine.Problem{Message: "its grains cannot be read: " + lineErr.Message,
			File: m.File, Line: lineErr.Line}
	}
	if err != nil {
		return "", nil, &engine.Problem{Message: "its grains cannot be read: " + err.Error(), File: m.File}
	}
	entries := map[string]*value.Value{"id": value.NewString(id)}
	for key, grain := range saved.Entries() {
		entries[key] = grain
	}
	// Salt's YAML has no dates.
	return id, value.Rewrite(value.NewMap(entries), func(v *value.Value) *value.Value {
		if v.Kind == value.Time {
			return value.NewString(v.Text)
		}
		return v
	}), nil
}
