package reclass

import (
	"maps"
	"strconv"
	"sync/atomic"
)

// rememberedFamilies bounds memory: a family holds about one resolved pillar.
const rememberedFamilies = 96

// A family is the hosts with the same classes whose own files set the same
// keys. A reference then leads to the same place for all of them, so whatever
// one resolves without reading a value of its own holds for the others too,
// in any tree that has those very classes.
type family struct {
	// first is the name of the first host that was resolved.
	first  atomic.Pointer[string]
	common atomic.Pointer[resolutions]
}

type familyKey struct {
	mapped, own sections
	keys        string
}

// resolutions are what a resolver has worked out. An entry is zero while in progress.
type resolutions struct {
	shapes map[*node]resolution[*node]
	values map[*node]resolution[resolved]
}

type resolution[T any] struct {
	result T
	// personal is set if the host's own values had a part in the result.
	personal bool
}

func newResolutions() resolutions {
	return resolutions{map[*node]resolution[*node]{}, map[*node]resolution[resolved]{}}
}

func (h *host) family() *family {
	mapped, own := h.lineage.merged()
	key := familyKey{mapped, own, string(appendKeys(nil, h.file.parameters))}
	return h.inventory.families.Get(key, func() *family { return &family{} })
}

// appendKeys spells the keys that merging a node adds, as far as they lie in plain dicts.
func appendKeys(out []byte, n *node) []byte {
	if n.kind != dict || n.isFlagged() {
		return append(out, '.')
	}
	for i, key := range n.keys {
		out = append(strconv.AppendInt(out, int64(len(key)), 10), ':')
		out = appendKeys(append(out, key...), n.items[i])
	}
	return append(out, ';')
}

// learn keeps what a host's resolver found for everyone. A family of one never pays for it.
func (f *family) learn(host string, r *resolver) {
	f.first.CompareAndSwap(nil, &host)
	if f.common.Load() != nil || *f.first.Load() == host {
		return
	}
	common := resolutions{maps.Clone(r.own.shapes), maps.Clone(r.own.values)}
	maps.DeleteFunc(common.shapes, func(_ *node, found resolution[*node]) bool { return found.personal })
	maps.DeleteFunc(common.values, func(_ *node, found resolution[resolved]) bool { return found.personal })
	f.common.Store(&common)
}

// markPersonal flags a tree, which nothing shares yet, as one host's own.
func markPersonal(n *node) *node {
	if n == emptyDict || n.personal {
		return n
	}
	n.personal = true
	for _, item := range n.items {
		markPersonal(item)
	}
	if n.mergeable != nil {
		markPersonal(n.mergeable)
	}
	return n
}

func either[T any](common, own map[*node]resolution[T], n *node) (resolution[T], bool) {
	if known, seen := common[n]; seen {
		return known, true
	}
	known, seen := own[n]
	return known, seen
}
