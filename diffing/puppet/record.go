package puppet

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/trace"
)

// A record is one host's trace. The long lists, which the hosts of a role
// have in common, are kept once each and named by their digests.
type record struct {
	Inputs   string // a []trace.Input
	Contents string // a contents
	Probes   []probe
	// From this class on, every file may have been read, and Digest stands for them.
	Class   class
	Digest  string
	Backend string
	// Classified stands for what the ENC said.
	Classified string
	Size       int

	// key is what the cache has the record under.
	key      string
	inputs   []trace.Input
	contents contents
	keys     [][]string // of each probe
}

// A probe is the keys that a host looked for in one Hiera file, which may not exist.
type probe struct {
	File, Blob string
	JSON       bool
	Keys       string // a []string
	Digest     string
}

// chunks keeps lists by their digests, in memory and in the cache.
type chunks[T any] struct {
	loaded memo.Map[string, *T]
	stored memo.Map[string, bool]
}

func (c *chunks[T]) put(store trace.Store, list T) string {
	data, _ := json.Marshal(list)
	id := trace.Digest(string(data))
	if store.Cache != nil {
		c.stored.Get(id, func() bool { store.Put("puppet/chunk/"+id, data); return true })
	}
	return id
}

func (c *chunks[T]) get(store trace.Store, id string, into *T) bool {
	list := c.loaded.Get(id, func() *T {
		if list := new(T); store.GetJSON("puppet/chunk/"+id, list) {
			return list
		}
		return nil
	})
	if list != nil {
		*into = *list
	}
	return list != nil
}

// An archive makes records, keeps those of the base, and checks them against trees.
type archive struct {
	store    trace.Store
	reader   keyReader
	inputs   chunks[[]trace.Input]
	keys     chunks[[]string]
	contents chunks[contents]
	stale    memo.Map[staleKey, []trace.Input]
}

type staleKey struct {
	tree   *git.Tree
	inputs string
}

var inputKinds = map[string]trace.Kind{"file": trace.File, "folder": trace.Folder, "source": trace.Folder, "listing": trace.Listing}

// record notes what the files that a compile used held. Only with keep does any of it reach the cache.
func (a *archive) record(ctx context.Context, l *layout, used *uses, held contents, keep bool) *record {
	var store trace.Store
	if keep {
		store = a.store
	}
	r := &record{Class: unaccounted, Backend: used.Backend, contents: held}
	if used.Everything != "" {
		r.Class, r.Backend = outside, used.Everything
	} else if used.Backend != "" {
		r.Class = data
	}
	r.Digest = l.digests[r.Class]
	for kind, names := range used.Paths {
		for _, name := range names {
			r.inputs = append(r.inputs, trace.Record(l.tree, cmp.Or(inputKinds[kind], trace.Folder), name))
		}
	}
	slices.SortFunc(r.inputs, func(a, b trace.Input) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind))
	})
	r.inputs = slices.Compact(r.inputs)
	r.Inputs, r.Contents = a.inputs.put(store, r.inputs), a.contents.put(store, held)
	for _, used := range used.Probes {
		slices.Sort(used.Keys)
		file, _ := l.tree.Lookup(used.File)
		made := probe{File: used.File, Blob: file.ID, JSON: used.JSON, Keys: a.keys.put(store, used.Keys)}
		if keep {
			made.Digest = a.reader.table(ctx, l.tree, used.File, used.JSON).digest(used.Keys)
		}
		r.Probes, r.keys = append(r.Probes, made), append(r.keys, used.Keys)
	}
	return r
}

// resultKey names the result that goes with a record, so that two runs cannot mix theirs.
func (r *record) resultKey() string {
	data, _ := json.Marshal(r)
	return "puppet/result/" + trace.Digest(r.key, string(data))
}

func (a *archive) put(key string, r *record, compiled *result) {
	if data, err := jsonv2.Marshal(compiled); err == nil {
		r.key, r.Size = key, len(data)
		a.store.Put(r.resultKey(), data)
		a.store.PutJSON("puppet/trace/"+key, r)
	}
}

// get returns the record kept under key, if it holds for the layout's tree.
func (a *archive) get(ctx context.Context, key string, l *layout) *record {
	r := &record{key: key}
	if !a.store.GetJSON("puppet/trace/"+key, r) || r.Class > unaccounted || r.Digest != l.digests[r.Class] ||
		!a.inputs.get(a.store, r.Inputs, &r.inputs) || !a.contents.get(a.store, r.Contents, &r.contents) ||
		len(a.staleInputs(r, l.tree)) > 0 {
		return nil
	}
	r.keys = make([][]string, len(r.Probes))
	for i, p := range r.Probes {
		if !a.keys.get(a.store, p.Keys, &r.keys[i]) {
			return nil
		}
		if file, _ := l.tree.Lookup(p.File); file.ID != p.Blob &&
			(p.Digest == "" || p.Digest != a.reader.table(ctx, l.tree, p.File, p.JSON).digest(r.keys[i])) {
			return nil
		}
	}
	return r
}

func (a *archive) result(r *record) *result {
	compiled := &result{}
	if data, found := a.store.Get(r.resultKey()); !found || jsonv2.Unmarshal(data, compiled) != nil {
		return nil
	}
	return compiled
}

func (a *archive) staleInputs(r *record, tree *git.Tree) []trace.Input {
	return a.stale.Get(staleKey{tree, r.Inputs}, func() []trace.Input { return trace.Stale(r.inputs, tree) })
}
