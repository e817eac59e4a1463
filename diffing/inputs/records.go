package inputs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
	"fleetdiff/internal/cache"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
)

const (
	// format changes with the meaning of what the cache holds.
	format = "4"
	// recordsKept is how many records a target has, so that a few branches do not evict each other.
	recordsKept = 4
	// longKey is the length from which an input's key is stored once for all targets.
	longKey = 200
	// listsKept bounds the shared lists that stay in memory.
	listsKept = 512
)

// A Record is all that a run needs of a target that the change leaves alone.
type Record struct {
	Inputs   []engine.Input  `json:"-"`
	Contents engine.Contents `json:"-"`
	Kind     string          `json:",omitzero"`
	Notes    []string        `json:",omitempty"`
	Gaps     []engine.Gap    `json:",omitempty"`
	Secrets  recordedSecrets `json:",omitzero"`
	// Asked are its questions about other targets, which must still have the same answers.
	Asked []fleet.Asked `json:",omitempty"`
	// Size is that of the saved snapshot, which says how dear the target is.
	Size int

	// The long lists, which the hosts of a role have in common, are stored once each and named by digest.
	PathList, ContentList string
	// PathsDigest stands for what the tree held at the inputs of PathList.
	PathsDigest string
	Others      []recordedInput
	// SnapshotKey is where the saved snapshot is.
	SnapshotKey string
}

// A recordedInput is one of an engine's own kinds, with what it was.
type recordedInput struct {
	engine.Input
	KeyList string `json:",omitzero"`
	// Blob is the id of a Section's file. While that stays, so does the section.
	Blob   string `json:",omitzero"`
	Digest string
}

// Records keeps what one engine's targets read in a trusted tree, and finds the records that hold there.
// It is safe for concurrent use.
type Records struct {
	store  cache.Compressed
	engine string
	tree   *git.Tree
	reader Reader

	generation func() string

	digests  memo.Map[engine.Input, digested]
	paths    lists[[]engine.Input]
	keys     lists[string]
	contents lists[engine.Contents]
	secrets  lists[[][]byte]
	// pathDigests holds the tree's digest of each list of paths.
	pathDigests memo.Map[string, string]
}

type digested struct {
	digest string
	err    error
}

// NewRecords returns the records of the named engine, for the tree that reader reads.
func NewRecords(store cache.Store, engineName string, tree *git.Tree, reader Reader) *Records {
	r := &Records{store: cache.Compressed{Store: store}, engine: engineName, tree: tree, reader: reader}
	r.paths.loaded.Limit, r.keys.loaded.Limit, r.contents.loaded.Limit = listsKept, listsKept, listsKept
	r.secrets.loaded.Limit = listsKept / 8
	r.digests.Limit = 8 * listsKept
	r.generation = sync.OnceValue(func() string { return generation(store) })
	return r
}

func (r *Records) key(target string) string {
	return "record/" + digest.Of(format, r.generation(), r.engine, target)
}

// Find returns the latest record of the target whose inputs the tree still has, or nil.
// With a view, it must have that fleet's answers too.
func (r *Records) Find(ctx context.Context, target string, view *fleet.View) *Record {
	var kept []*Record
	if !r.store.GetJSON(r.key(target), &kept) {
		return nil
	}
	for _, record := range kept {
		if r.load(record) && r.holds(ctx, record) && (view == nil || view.Holds(ctx, record.Asked)) {
			return record
		}
	}
	return nil
}

// Saved returns what the snapshot at a record's key saved, or nil if the cache has lost it.
func (r *Records) Saved(key string) []byte {
	if data, found := r.store.Get(key); found {
		return data
	}
	return nil
}

// Exports returns, by topic, what KeepExports kept for the snapshot at a record's key.
func (r *Records) Exports(key string) map[string][]byte {
	exports := map[string][]byte{}
	if !r.store.GetJSON("exports/"+key, &exports) {
		clear(exports)
	}
	return exports
}

// KeepExports spares later runs from reading the snapshot for them.
func (r *Records) KeepExports(key string, exports map[string][]byte) {
	r.store.PutJSON("exports/"+key, exports)
}

// load fills in the lists that a record names.
func (r *Records) load(record *Record) bool {
	if record == nil {
		return false
	}
	paths, found := r.paths.get(r.store, record.PathList)
	if !found || !record.Secrets.load(&r.secrets, r.store) {
		return false
	}
	for i := range record.Others {
		if other := &record.Others[i]; other.KeyList != "" {
			if other.Key, found = r.keys.get(r.store, other.KeyList); !found {
				return false
			}
		}
	}
	record.Inputs = append(make([]engine.Input, 0, len(paths)+len(record.Others)), paths...)
	for _, other := range record.Others {
		record.Inputs = append(record.Inputs, other.Input)
	}
	record.Contents, found = r.contents.get(r.store, record.ContentList)
	return found
}

func (r *Records) holds(ctx context.Context, record *Record) bool {
	paths := record.Inputs[:len(record.Inputs)-len(record.Others)]
	if r.digestPaths(record.PathList, paths) != record.PathsDigest {
		return false
	}
	for _, other := range record.Others {
		if other.Kind == engine.Section && r.blob(other.Path) == other.Blob {
			continue
		}
		if now := r.digest(ctx, other.Input); now.err != nil || now.digest != other.Digest {
			return false
		}
	}
	return true
}

func (r *Records) blob(path string) string {
	file, _ := r.tree.Lookup(path)
	return file.ID
}

func (r *Records) digestPaths(list string, paths []engine.Input) string {
	return r.pathDigests.Get(list, func() string {
		var parts []engine.Part
		for _, in := range paths {
			parts = append(parts, readPath(r.tree, in)...)
		}
		return digestParts(parts)
	})
}

func (r *Records) digest(ctx context.Context, in engine.Input) digested {
	return r.digests.Get(in, func() digested {
		parts, err := r.reader.Read(ctx, in)
		return digested{digestParts(parts), err}
	})
}

func digestParts(parts []engine.Part) string {
	texts := make([]string, 0, 3*len(parts))
	for _, part := range parts {
		if part.ID != "" {
			texts = append(texts, part.File, part.Name, part.ID)
		}
	}
	return digest.Of(texts...)[:32]
}

// Keep records a snapshot of the tree, and returns its key if it did. One that failed stopped
// early, and one that is untraced may have read anything, so neither proves a thing.
func (r *Records) Keep(
	ctx context.Context, target string, snapshot *engine.Snapshot, asked []fleet.Asked, secrets []string,
) string {
	if r.store.Store == nil || snapshot.Failed() || snapshot.Untraced != "" || snapshot.Saved == nil {
		return ""
	}
	record := &Record{
		Kind: snapshot.Kind, Notes: snapshot.Notes, Gaps: snapshot.Gaps, Asked: asked, Size: len(snapshot.Saved),
	}
	record.Secrets = recordSecrets(secrets, &r.secrets, r.store)
	var paths []engine.Input
	for _, in := range snapshot.Inputs {
		if isPath(in) {
			paths = append(paths, in)
			continue
		}
		now := r.digest(ctx, in)
		if now.err != nil {
			return ""
		}
		other := recordedInput{Input: in, Digest: now.digest}
		if in.Kind == engine.Section {
			other.Blob = r.blob(in.Path)
		}
		if len(in.Key) > longKey {
			other.Key, other.KeyList = "", r.keys.put(r.store, in.Key)
		}
		record.Others = append(record.Others, other)
	}
	slices.SortFunc(paths, func(a, b engine.Input) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind))
	})
	paths = slices.Compact(paths)
	record.PathList, record.ContentList = r.paths.put(r.store, paths), r.contents.put(r.store, snapshot.Contents)
	record.PathsDigest = r.digestPaths(record.PathList, paths)
	if ctx.Err() == nil { // an interrupted reader may have answered with less than it knows
		r.add(target, record, snapshot.Saved)
	}
	return record.SnapshotKey
}

// add puts a record in front of the target's others.
func (r *Records) add(target string, record *Record, saved []byte) {
	encoded, err := json.Marshal(record)
	if err != nil {
		return
	}
	// The key comes from the record, so that two runs cannot mix their snapshots up.
	record.SnapshotKey = "snapshot/" + digest.Of(r.key(target), string(encoded))
	r.store.Put(record.SnapshotKey, saved)
	var kept []*Record
	if !r.store.GetJSON(r.key(target), &kept) {
		kept = nil
	}
	kept = slices.DeleteFunc(kept, func(old *Record) bool {
		return old == nil || old.SnapshotKey == record.SnapshotKey
	})
	r.store.PutJSON(r.key(target), append([]*Record{record}, kept[:min(len(kept), recordsKept-1)]...))
}
