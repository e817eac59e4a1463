package salt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

const (
	// maxShown is the size past which a file is compared by its id, and not shown.
	maxShown = 1 << 20
	// filesKept bounds the served files that stay in memory.
	filesKept = 2048
)

// A state is one of Salt's low chunks.
type state struct {
	Address, Module string
	// File and the lines are where it is declared.
	File    string
	Line    int
	EndLine int `json:"end_line"`
	// Recipe holds the arguments that only say how the pieces are made, and Arguments the others.
	Arguments, Recipe jsontext.Value
	Pieces            []piece
	// Private is set if its SLS read a secret folder.
	Private bool
	// Watches are the states whose changes refresh it, and Gates those without whose changes it does not run.
	Watches, Gates []string
}

// A piece is one file's content.
type piece struct {
	// Keys say where in the state's item it goes.
	Keys []string
	// File is the source or template, and Reads the other files that a template used.
	File  string
	Reads []string
	// Text is absent if the content is the file as it is.
	Text   jsontext.Value
	Hidden bool
}

func (e *evaluator) addStates(snapshot *engine.Snapshot, a *answer, hider *hider) error {
	if len(a.States) == 0 {
		return nil
	}
	values, order := make([]*value.Value, len(a.States)), make([]string, len(a.States))
	for i, s := range a.States {
		var err error
		if values[i], err = e.stateValue(&s, hider); err != nil {
			return fmt.Errorf("reading %s: %w", s.Address, err)
		}
		order[i] = s.Address
		snapshot.Items = append(snapshot.Items, engine.Item{Address: s.Address, Value: values[i], OwnMarks: true})
		snapshot.Contents.Types = append(snapshot.Contents.Types, s.Address[:len(s.Module)])
	}
	snapshot.Items = append(snapshot.Items,
		engine.Item{Address: "state order", Role: engine.Uncounted, Value: value.NewString(digest.Of(order...)[:12])})
	slices.Sort(snapshot.Contents.Types)
	snapshot.Contents = engine.Contents{Classes: a.SLS, Types: slices.Compact(snapshot.Contents.Types)}
	snapshot.Graph = func([]engine.Item) *engine.Graph { return newGraph(a.States, values) }
	return nil
}

// stateValue returns a state's arguments, with the content behind them under "content" or "files".
func (e *evaluator) stateValue(s *state, hider *hider) (*value.Value, error) {
	arguments, err := decode(s.Arguments)
	recipe, recipeErr := decode(s.Recipe)
	if err := cmp.Or(err, recipeErr); err != nil {
		return nil, err
	}
	hider.learnRecipe(s, recipe)
	isSecret := hider.hidesContent(arguments, recipe)
	entries, files := maps.Collect(hider.arguments(s, arguments).Entries()), map[string]*value.Value{}
	for _, p := range s.Pieces {
		content, err := e.content(p)
		switch {
		case err != nil:
			return nil, err
		case isSecret || p.Hidden:
			content = value.NewSensitive(content)
		case p.Text != nil:
			content = hider.mark(content, append([]string{s.File, p.File}, p.Reads...)...)
		}
		if len(p.Keys) == 1 {
			entries[p.Keys[0]] = content
		} else {
			files[p.Keys[len(p.Keys)-1]] = content
		}
	}
	if len(files) > 0 {
		entries["files"] = value.NewMap(files)
	}
	return value.NewMap(entries), nil
}

type served struct {
	content *value.Value
	err     error
}

func (e *evaluator) content(p piece) (*value.Value, error) {
	if p.Text != nil {
		return decode(p.Text)
	}
	file, found := e.tree.Lookup(p.File)
	if !found {
		return nil, fmt.Errorf("%s is not in the repository", p.File)
	}
	result := e.served.Get(file.ID, func() served { return serve(e.tree, file) })
	return result.content, result.err
}

func serve(tree *git.Tree, file git.File) served {
	data, err := tree.ReadFile(file.Path)
	switch text := string(data); {
	case errors.Is(err, git.ErrTooLarge) || len(data) > maxShown:
		return served{content: value.NewString("a large file, with the digest " + digest.Of(file.ID)[:16])}
	case err != nil:
		return served{err: err}
	case utf8.ValidString(text) && !strings.Contains(text, "\x00"):
		return served{content: value.NewString(text)}
	default:
		return served{content: value.NewBinary(text)}
	}
}
