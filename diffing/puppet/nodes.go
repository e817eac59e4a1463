package puppet

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
)

// An outline is the main manifest as its node blocks and the rest, without comments or places.
type outline struct {
	// Outside has a digest for each file that has code outside node blocks.
	Outside map[string]string `json:"outside"`
	Blocks  []nodeBlock       `json:"blocks"`
	// Matches says which block each host gets, if any, and by which of that block's names.
	Matches map[string]struct {
		Block int    `json:"block"`
		Name  string `json:"name"`
	} `json:"matches"`
}

type nodeBlock struct {
	File     string   `json:"file"`
	Digest   string   `json:"digest"`
	Names    []string `json:"names"`
	Patterns []string `json:"patterns"`
}

// manifestFiles returns the files of a main manifest, in the order in which Puppet reads them.
func manifestFiles(tree *git.Tree, manifest string) []git.File {
	if file, found := tree.Entry(manifest); found {
		return []git.File{file}
	}
	return slices.DeleteFunc(slices.Clone(tree.Under(manifest)), func(file git.File) bool {
		return file.Readable() && path.Ext(file.Path) != ".pp"
	})
}

// outline returns nil unless the manifest parses, and is laid out plainly. It then counts as a whole.
// stranger, if set, is the only host to match, in place of those that have facts.
func (e *evaluator) outline(ctx context.Context, tree *git.Tree, manifest, stranger string) *outline {
	files := manifestFiles(tree, manifest)
	known, err := e.knownHosts(ctx)
	if err != nil || slices.ContainsFunc(files, func(file git.File) bool {
		return !file.Readable() || file.Real != "" || strings.Contains(file.Path[len(manifest):], "/.")
	}) {
		return nil
	}
	content := []string{stranger}
	for _, file := range files {
		content = append(content, file.Path, file.ID)
	}
	key := digest.Of(content...)
	return e.outlines.Get(key, func() (made *outline) {
		hosts := []string{stranger}
		if stranger == "" {
			hosts = append(hosts, slices.Sorted(maps.Keys(known))...)
		}
		tools, err := e.workspace.fingerprint()
		stored := "puppet/outline/" + digest.Of(tools, key, digest.Of(hosts...))
		if err != nil || e.setup.Downloads.GetJSON(stored, &made) {
			return made
		}
		if e.askParser(ctx, tree, files, hosts, &made) != nil {
			return nil
		}
		if made != nil && tree == e.trusted {
			e.setup.Downloads.PutJSON(stored, made)
		}
		return made
	})
}

// readNodeBlock returns the code outside node blocks, and the block that the host of the key gets.
func (e *evaluator) readNodeBlock(ctx context.Context, in engine.Input) []engine.Part {
	stranger := in.Key
	if known, _ := e.knownHosts(ctx); known[in.Key] != nil {
		stranger = ""
	}
	files := manifestFiles(e.tree, in.Path)
	o := e.outline(ctx, e.tree, in.Path, stranger)
	if o == nil {
		return engine.FileParts(files, nil)
	}
	var parts []engine.Part
	for _, file := range files { // one without an id still counts as read
		parts = append(parts, engine.Part{File: file.Path, ID: o.Outside[file.Path]})
	}
	match, found := o.Matches[in.Key]
	switch {
	case found && match.Block < len(o.Blocks):
		block := o.Blocks[match.Block]
		parts = append(parts, engine.Part{File: block.File, Name: nodePrefix + match.Name, ID: block.Digest})
	case len(o.Blocks) > 0:
		parts = append(parts, engine.Part{Name: "whether the main manifest has node blocks", ID: "some"})
	}
	return parts
}

const nodePrefix = "node "

// readNodeClashes returns the nodes that have the name of one of the key's classes, which Puppet refuses.
func (e *evaluator) readNodeClashes(ctx context.Context, in engine.Input) (parts []engine.Part) {
	o := e.outline(ctx, e.tree, in.Path, "")
	if o == nil {
		return nil
	}
	classes := splitKey(in.Key)
	for _, block := range o.Blocks {
		for _, name := range block.Names {
			if _, clashes := slices.BinarySearch(classes, name); clashes {
				parts = append(parts, engine.Part{File: block.File, Name: nodePrefix + name, ID: "clash"})
			}
		}
	}
	return parts
}

// newNodes returns the names and patterns that the change adds to the main manifest, and that no host has or matches.
func (e *evaluator) newNodes(ctx context.Context) (names []string, patterns map[string]string) {
	manifest := e.layout().manifest
	if slices.Equal(manifestFiles(e.tree, manifest), manifestFiles(e.trusted, manifest)) {
		return nil, nil
	}
	before, after := e.outline(ctx, e.trusted, manifest, ""), e.outline(ctx, e.tree, manifest, "")
	if before == nil || after == nil {
		return nil, nil
	}
	taken := map[string]bool{"default": true}
	for _, block := range before.Blocks {
		for _, name := range slices.Concat(block.Names, block.Patterns) {
			taken[name] = true
		}
	}
	for _, match := range after.Matches {
		taken[match.Name] = true
	}
	patterns = map[string]string{}
	for _, block := range after.Blocks {
		for _, name := range block.Names {
			if !taken[name] {
				names = append(names, name)
			}
		}
		for _, pattern := range block.Patterns {
			if !taken[pattern] {
				patterns[pattern] = block.File
			}
		}
	}
	return names, patterns
}

// unmatchedPattern stands for the hosts of a new node block whose names cannot be told.
func unmatchedPattern(pattern, file string) engine.Target {
	gap := engine.Gap{Harmless: true, Through: engine.Input{Kind: engine.File, Path: file},
		Message: "No host that has facts matches the new block `node " + pattern + "`, so it was not compiled."}
	return engine.Target{Name: pattern, Placeholder: true, Source: func(string) (engine.Source, error) {
		return engine.Source{Gaps: []engine.Gap{gap}}, nil
	}}
}
