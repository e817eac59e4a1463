package puppet

import (
	"context"
	"time"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/trace"
	"fleetdiff/internal/value"
	"fleetdiff/internal/worker"
)

// A keyTable has a digest for each key of a Hiera file. It is nil if Puppet could not read the file.
type keyTable map[string]string

// A keyReader asks a small Ruby process, which runs nobody's code, what Hiera files hold.
type keyReader struct {
	workspace *workspace
	pool      memo.Once[*worker.Pool]
	tables    memo.Map[keyFile, keyTable]
	outlines  memo.Map[string, *value.Outline]
}

type keyFile struct {
	blob string
	json bool
}

func (r *keyReader) table(ctx context.Context, tree *git.Tree, name string, json bool) keyTable {
	file, found := tree.Lookup(name)
	if !found {
		return keyTable{}
	}
	// Whatever goes wrong, the file then counts as a whole.
	return r.tables.Get(keyFile{file.ID, json}, func() (table keyTable) {
		text, err := tree.ReadFile(name)
		if err != nil || !utf8.Valid(text) {
			return nil
		}
		pool, err := r.pool.Get(r.start)
		if err != nil {
			return nil
		}
		answer, err := pool.Call(ctx, map[string]any{"text": string(text), "json": json})
		if err != nil || jsonv2.Unmarshal(answer, &table) != nil {
			return nil
		}
		return table
	})
}

func (r *keyReader) close() {
	if pool := r.pool.Settle(); pool != nil {
		pool.Close()
	}
}

func (r *keyReader) start() (*worker.Pool, error) {
	box, found, script, err := r.workspace.box()
	if err != nil {
		return nil, err
	}
	box.Timeout = time.Minute
	return &worker.Pool{Name: "Ruby", Box: box, Program: found.ruby, Args: []string{script("keys.rb")}, Size: 1}, nil
}

// digest stands for what the table holds under keys; it is empty if that cannot be told.
func (t keyTable) digest(keys []string) string {
	if t == nil {
		return ""
	}
	var found []string
	for _, key := range keys {
		if digest, ok := t[key]; ok {
			found = append(found, key, digest)
		}
	}
	return trace.Digest(found...)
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
	origin := engine.Origin{File: name, Part: engine.Read, Key: key}
	lines := outline.Get(key)
	if lines != nil {
		origin.Line, origin.EndLine = lines.First, lines.Last
	}
	return origin, lines != nil || outline == nil
}
