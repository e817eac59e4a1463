package reclass

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"fleetdiff/diffing"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/words"
)

const untouched = "no file that it includes changed"

// Candidates compares the files that each node merges on the two sides, which
// covers added and deleted classes and references in class names alike.
func (e *Engine) Candidates(ctx context.Context) ([]diffing.Candidate, error) {
	names := e.head.nodeNames()
	for name := range e.base.nodes {
		if _, kept := e.head.nodes[name]; !kept {
			names = append(names, name)
		}
	}
	// If no class changed, only the nodes whose own file did need to be read.
	everyNode := !maps.Equal(e.base.classes, e.head.classes) || e.job.Selectors.NeedsContent() || e.job.All
	fleetReason := e.fleetReason()
	candidates := make([]diffing.Candidate, len(names))
	var suspects, others []*diffing.Candidate
	for i, name := range names {
		before, inBase := e.base.nodes[name]
		after, inHead := e.head.nodes[name]
		candidates[i] = diffing.Candidate{Name: name, InBase: inBase, InHead: inHead, Reason: untouched}
		switch {
		case fleetReason != "":
			candidates[i].Touched, candidates[i].Reason = true, fleetReason
		case everyNode || before != after:
			suspects = append(suspects, &candidates[i])
		default:
			others = append(others, &candidates[i])
		}
	}
	var answersMayDiffer atomic.Bool
	var reasons memo.Map[[2]*lineage, string]
	reasons.Limit = remembered
	err := e.eachHost(ctx, suspects, func(c *diffing.Candidate, before, after *host) {
		c.Reason = nodeReason(before, after)
		if c.Reason == "" {
			c.Reason = reasons.Get([2]*lineage{before.lineage, after.lineage}, func() string { return lineageReason(before.lineage, after.lineage) })
		}
		if c.Touched = c.Reason != untouched; c.Touched && (before.showsInQueries() || after.showsInQueries()) {
			answersMayDiffer.Store(true)
		}
		for _, h := range []*host{before, after} {
			c.Requested = c.Requested || h != nil && e.job.Selectors.MatchContent(h.lineage.classes, nil)
		}
	})
	if err == nil && answersMayDiffer.Load() {
		rest := slices.DeleteFunc(append(suspects, others...), func(c *diffing.Candidate) bool { return c.Touched })
		err = e.eachHost(ctx, rest, func(c *diffing.Candidate, _, after *host) {
			if after.hasQuery() {
				c.Touched, c.Reason = true, "it has an inventory query, and a host with exports is touched"
			}
		})
	}
	if err != nil {
		return nil, err
	}
	return candidates, e.err()
}

// fleetReason says why every node is touched, if they all are.
func (e *Engine) fleetReason() string {
	switch {
	case e.base.library != e.head.library:
		return "the reclass options changed"
	case e.base != e.head && (e.base.problem != nil || e.head.problem != nil):
		return "the inventory as a whole has an error"
	}
	return ""
}

// eachHost visits candidates on all cores. A side that lacks the node is nil.
func (e *Engine) eachHost(ctx context.Context, candidates []*diffing.Candidate, visit func(c *diffing.Candidate, before, after *host)) error {
	var group errgroup.Group
	group.SetLimit(e.job.Workers())
	for batch := range slices.Chunk(candidates, 128) {
		group.Go(func() error {
			if err := cmp.Or(ctx.Err(), e.head.preload(batch)); err != nil {
				return err
			}
			for _, c := range batch {
				var before, after *host
				if c.InBase {
					before = e.base.host(c.Name)
				}
				if c.InHead {
					after = e.head.host(c.Name)
				}
				visit(c, before, after)
			}
			return nil
		})
	}
	return group.Wait()
}

// preload reads many node files in one exchange with git.
func (inv *inventory) preload(candidates []*diffing.Candidate) error {
	var names []string
	var files []git.File
	for _, c := range candidates {
		if c.InHead {
			names, files = append(names, c.Name), append(files, inv.nodes[c.Name])
		}
	}
	contents, err := inv.tree.ReadFiles(files)
	for i := 0; err == nil && i < len(files); i++ {
		inv.load(sourceKey{names[i], files[i], true}, contents[i])
	}
	return err
}

// showsInQueries reports whether other nodes' queries can notice this one.
func (h *host) showsInQueries() bool { return h != nil && (h.problem != nil || h.hasExports()) }

func nodeReason(before, after *host) string {
	switch {
	case before == nil:
		return "it is new"
	case after == nil:
		return "it is removed"
	case before.file != after.file:
		return "its own file changed"
	}
	return ""
}

func lineageReason(before, after *lineage) string {
	sameSteps := slices.EqualFunc(before.steps, after.steps, func(a, b step) bool { return a.file == b.file })
	if sameSteps && before.problem == nil && after.problem == nil {
		return untouched
	}
	sides := map[*source]int{}
	for _, s := range slices.Concat(before.steps, after.steps) {
		sides[s.file]++
	}
	paths := map[string]int{}
	for file, count := range sides {
		if count == 1 {
			paths[file.path]++
		}
	}
	// An edited file is on both sides under one path; what it newly includes is on one.
	differing := slices.Sorted(maps.Keys(paths))
	if edited := slices.DeleteFunc(slices.Clone(differing), func(path string) bool { return paths[path] == 1 }); len(edited) > 0 {
		return "it includes " + words.Names(edited, 2) + ", which changed"
	}
	if before.problem != nil || after.problem != nil {
		return "its classes cannot all be read, so nothing proves it untouched"
	}
	if len(differing) > 0 {
		return "it gains or loses " + words.Names(differing, 2)
	}
	return "its classes merge in another order"
}
