package salt

import (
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

// A minion is a name with saved grains.
type minion struct {
	name, file string
	// id is equal for equal grains.
	id   string
	read func() (*value.Value, error)
}

// findMinions reads a folder with a file for each minion, or one file for all.
func findMinions(tree *git.Tree, place string, grants config.Grants) (map[string]*minion, error) {
	places := usualGrains
	if place != "" {
		places = []string{path.Clean(place)}
	}
	if path.IsAbs(place) {
		if !sandbox.Granted(grants.Paths, place) {
			return nil, fmt.Errorf("salt.grains: %s lies outside the repository, and the operator has not granted it", place)
		}
		return findOutside(places[0])
	}
	for _, place := range places {
		if tree.Has(place) {
			saved, err := readGrains(tree, place)
			return splitMinions(place, saved, err)
		}
		if minions, err := listMinions(tree, place); err != nil || len(minions) > 0 {
			return minions, err
		}
	}
	return map[string]*minion{}, nil
}

func findOutside(place string) (map[string]*minion, error) {
	if slices.Contains(extensions, path.Ext(place)) {
		saved, err := parseGrains(input.ReadFile(place))
		return splitMinions(path.Base(place), saved, err)
	}
	folder, err := git.Folder(place)
	if err != nil {
		return nil, fmt.Errorf("salt.grains: %w", err)
	}
	return listMinions(folder, ".")
}

func listMinions(tree *git.Tree, dir string) (map[string]*minion, error) {
	minions := map[string]*minion{}
	for _, file := range tree.Under(dir) {
		extension := path.Ext(file.Path)
		name := strings.TrimSuffix(path.Base(file.Path), extension)
		if !slices.Contains(extensions, extension) || name == "" || name[0] == '.' {
			continue
		}
		if other := minions[name]; other != nil {
			return nil, fmt.Errorf("both %s and %s hold the grains of %s; keep one", other.file, file.Path, name)
		}
		minions[name] = &minion{name, file.Path, file.ID, func() (*value.Value, error) {
			saved, err := readGrains(tree, file.Path)
			// salt and salt-call print the grains under a name.
			if saved.Is(value.Map) && len(saved.Keys) == 1 && (saved.Keys[0] == name || saved.Keys[0] == "local") {
				return saved.Items[0], nil
			}
			return saved, err
		}}
	}
	return minions, nil
}

func splitMinions(file string, saved *value.Value, err error) (map[string]*minion, error) {
	if err == nil && (!saved.Is(value.Map) || saved.Get("id").Is(value.String)) {
		err = errors.New("it must map each minion's id to its grains")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the grains in %s: %w", file, err)
	}
	minions := map[string]*minion{}
	for name, grains := range saved.Entries() {
		if name == "local" && grains.Get("id").Is(value.String) {
			name = grains.Get("id").Text
		}
		minions[name] = &minion{name, file, digest.Of(string(grains.AppendJSON(nil))), func() (*value.Value, error) { return grains, nil }}
	}
	return minions, nil
}

func readGrains(tree *git.Tree, file string) (*value.Value, error) {
	data, err := tree.ReadFile(file)
	if err == nil {
		data, err = input.Text(data)
	}
	return parseGrains(data, err)
}

func parseGrains(data []byte, err error) (*value.Value, error) {
	if err != nil {
		return nil, err
	}
	return dump.Parse(data)
}

// grains returns what Salt would get from the minion, which always includes its id.
func (m *minion) grains() (*value.Value, *engine.Problem) {
	saved, err := m.read()
	if err == nil && !saved.Is(value.Map) {
		err = errors.New("they are not a map; did the minion answer when they were saved?")
	}
	if lineErr, ok := errors.AsType[*value.LineError](err); ok {
		return nil, &engine.Problem{Message: "its grains cannot be read: " + lineErr.Message, File: m.file, Line: lineErr.Line}
	}
	if err != nil {
		return nil, &engine.Problem{Message: "its grains cannot be read: " + err.Error(), File: m.file}
	}
	entries := map[string]*value.Value{"id": value.NewString(m.name)}
	for key, grain := range saved.Entries() {
		entries[key] = grain
	}
	// Salt's YAML has no dates.
	return value.Rewrite(value.NewMap(entries), func(v *value.Value) *value.Value {
		if v.Kind == value.Time {
			return value.NewString(v.Text)
		}
		return v
	}), nil
}
