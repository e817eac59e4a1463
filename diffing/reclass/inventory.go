package reclass

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/pyregexp"
)

// remembered bounds each memo of merged classes, so that memory does not grow with the fleet.
const remembered = 256

const nodesPerBatch, rememberedBatches = 32, 4

// A library holds what several trees share, if their options are the same.
type library struct {
	sources memo.Map[sourceKey, *source]
	serials atomic.Uint32
	// merged is keyed by the serials of a run of files.
	merged   memo.Map[string, sections]
	families memo.Map[familyKey, *family]
	// readErr is the first failure of git itself, which is no fault of any host.
	readErr atomic.Pointer[error]
	// session ends when the results are no longer wanted. Work that all nodes share has no other context.
	session context.Context
}

type sourceKey struct {
	name   string
	file   git.File
	isNode bool
}

// An inventory is the nodes and classes of one tree. It is safe for concurrent use.
type inventory struct {
	*options
	*library
	tree           *git.Tree
	nodes, classes map[string]git.File
	nodeNames      []string // sorted
	mappings       []mapping
	ignorable      *pyregexp.Pattern
	// problem, if set, fails every node.
	problem *engine.Problem

	lineages memo.Map[string, *lineage]
	answers  memo.Map[string, answer]
	batches  memo.Map[int, [][]byte]
	peers    func() []peer
}

func newInventory(tree *git.Tree, o *options, shared *library) (*inventory, error) {
	inv := &inventory{options: o, library: shared, tree: tree}
	inv.lineages.Limit, inv.answers.Limit, inv.peers = remembered, remembered, sync.OnceValue(inv.loadPeers)
	inv.batches.Limit = rememberedBatches
	var patterns pyregexp.Set
	for _, line := range o.ClassMappings {
		m, err := parseMapping(&patterns, line)
		if err != nil {
			return nil, err
		}
		inv.mappings = append(inv.mappings, m)
	}
	inv.nodes, inv.classes = inv.index("node", o.NodesURI, inv.nodeName), inv.index("class", o.ClassesURI, className)
	inv.nodeNames = slices.AppendSeq(make([]string, 0, len(inv.nodes)), maps.Keys(inv.nodes))
	slices.Sort(inv.nodeNames)
	var err error
	inv.ignorable, err = o.ignorableClasses(&patterns)
	return inv, err
}

// stem returns a file's path below dir without its extension, if reclass would read it.
func stem(dir string, file git.File) (string, bool) {
	relative := strings.TrimPrefix(file.Path, dir+"/")
	extension := path.Ext(relative)
	if extension != ".yml" && extension != ".yaml" || !file.Readable() {
		return "", false
	}
	folders, _ := path.Split(relative)
	for folder := range strings.SplitSeq(folders, "/") {
		if strings.HasPrefix(folder, ".") || folder == "CVS" || folder == "SCCS" {
			return "", false
		}
	}
	return strings.TrimSuffix(relative, extension), true
}

func (inv *inventory) index(what, dir string, nameOf func(stem string) string) map[string]git.File {
	below := inv.tree.Under(dir)
	files := make(map[string]git.File, len(below))
	for _, file := range below {
		relative, ok := stem(dir, file)
		if !ok {
			continue
		}
		name := nameOf(relative)
		if other, taken := files[name]; taken && inv.problem == nil {
			inv.problem = &engine.Problem{
				Message: fmt.Sprintf("the %s `%s` is defined twice, here and in `%s`, which fails every node",
					what, name, other.Path),
				File: file.Path,
				Origins: []engine.Origin{
					{File: file.Path, Relation: engine.Read}, {File: other.Path, Relation: engine.Read},
				},
			}
		}
		files[name] = file
	}
	return files
}

func (inv *inventory) nodeName(stem string) string {
	if inv.ComposeNodeName && !strings.HasPrefix(stem, "_") {
		return strings.ReplaceAll(stem, "/", ".")
	}
	return path.Base(stem)
}

func className(stem string) string {
	return strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", ".")
}

// read returns a file's content. Nodes are mostly wanted in order, and git is far faster at many files than at one.
func (inv *inventory) read(key sourceKey) ([]byte, error) {
	if at, found := slices.BinarySearch(inv.nodeNames, key.name); key.isNode && found {
		first := at - at%nodesPerBatch
		batch := inv.batches.Get(first, func() [][]byte {
			var files []git.File
			for _, name := range inv.nodeNames[first:min(first+nodesPerBatch, len(inv.nodeNames))] {
				files = append(files, inv.nodes[name])
			}
			contents, err := inv.tree.ReadFiles(files)
			if err != nil { // each is then read alone, so that only the one at fault fails
				return nil
			}
			return contents
		})
		if batch != nil {
			return batch[at-first], nil
		}
	}
	return inv.tree.ReadFile(key.file.Path)
}

// load parses a file, once for both sides.
func (inv *inventory) load(key sourceKey) *source {
	return inv.sources.Get(key, func() *source {
		file := key.file
		data, err := inv.read(key)
		if err != nil {
			inv.readErr.CompareAndSwap(nil, &err)
			data = nil
		}
		s := parseSource(inv.options, key.name, file.Path, data)
		if key.isNode && s.problem == nil {
			markPersonal(s.parameters)
			markPersonal(s.exports)
		}
		s.id, s.serial = file.ID, inv.serials.Add(1)
		return s
	})
}

func (l *library) err() error {
	if err := l.readErr.Load(); err != nil {
		return *err
	}
	return context.Cause(l.session)
}
