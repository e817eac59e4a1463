package puppet

import (
	"context"
	"strconv"
	"strings"
	"unicode/utf8"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/value"
)

// A keyTable has a digest for each key of a Hiera file. It is nil if Puppet could not read the file.
type keyTable map[string]string

// formKey is the entry of a table for what could make a site's own backend refuse the whole file.
const formKey = "(the form of the file)"

// A keyReader asks Ruby what Hiera files hold.
type keyReader struct {
	script   script
	tables   memo.Map[keyFile, keyTable]
	outlines memo.Map[string, *value.Outline]
	values   memo.Map[string, *value.Value]
}

type keyFile struct {
	blob   string
	isJSON bool
}

func (r *keyReader) table(ctx context.Context, tree *git.Tree, name string, isJSON bool) keyTable {
	file, found := tree.Lookup(name)
	if !found {
		return keyTable{}
	}
	// Whatever goes wrong, the file then counts as a whole.
	return r.tables.Get(keyFile{file.ID, isJSON}, func() (table keyTable) {
		text, err := tree.ReadFile(name)
		if err != nil || !utf8.Valid(text) {
			return nil
		}
		if r.script.call(ctx, map[string]any{"text": string(text), "json": isJSON}, &table) != nil {
			return nil
		}
		return table
	})
}

// hieraInput is the keys that a host looked for in one Hiera file, which may not exist.
func hieraInput(file string, isJSON bool, keys []string) engine.Input {
	return engine.Input{Kind: engine.Section, Path: file, Key: strconv.FormatBool(isJSON) + "\x00" + joinKey(keys)}
}

// read returns the keys of a hieraInput that the file has, or the whole file if Puppet cannot read it.
func (r *keyReader) read(ctx context.Context, tree *git.Tree, in engine.Input) (parts []engine.Part) {
	isJSON, keys, _ := strings.Cut(in.Key, "\x00")
	table := r.table(ctx, tree, in.Path, isJSON == "true")
	if table == nil {
		file, _ := tree.Lookup(in.Path)
		return []engine.Part{engine.FilePart(file)}
	}
	for key := range strings.SplitSeq(keys, "\x00") {
		switch id, found := table[key]; {
		case found && key == formKey:
			parts = append(parts, engine.Part{File: in.Path, ID: id})
		case found:
			parts = append(parts, engine.Part{File: in.Path, Name: key, ID: id})
		}
	}
	return parts
}

// origin returns the lines on which a file sets a key, or the whole file if they do not tell it all.
func (r *keyReader) origin(tree *git.Tree, name, key string) (engine.Origin, bool) {
	file, found := tree.Lookup(name)
	if !found {
		return engine.Origin{}, false
	}
	outline := r.outlines.Get(file.ID, func() *value.Outline {
		text, _ := tree.ReadFile(name)
		return value.OutlineYAML(text)
	})
	origin := engine.Origin{File: name, Key: key}
	lines := outline.Get(key)
	if lines != nil {
		origin.Line, origin.EndLine = lines.First, lines.Last
	}
	return origin, lines != nil || outline == nil
}

// value returns what a file sets a key to, as it is written there, or nil.
func (r *keyReader) value(tree *git.Tree, name, key string) *value.Value {
	file, _ := tree.Lookup(name)
	return r.values.Get(file.ID, func() *value.Value {
		text, _ := tree.ReadFile(name)
		all, _ := value.FromYAML(text) // it only serves to name causes
		return all
	}).Get(key)
}
