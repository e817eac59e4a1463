package compare

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/inputs"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/align"
)

// EditedLines knows which lines a change edits. It is safe for concurrent use.
type EditedLines struct {
	change *inputs.Change
	once   sync.Once
	files  map[string]func() editedFile
}

// NewEditedLines reads a file of the change only when it is asked about.
func NewEditedLines(change *inputs.Change) *EditedLines { return &EditedLines{change: change} }

type side uint8

const (
	base side = iota
	head
)

type editedFile struct {
	path  string // not through a symlink, so that a forge can show it
	hunks []align.Hunk
	gone  bool
	// shifts lead from the merged file to the change's own, where the target branch edited it too.
	shifts []align.Hunk
}

// headLine turns an index into the merged file into a line of the change's own commit.
func (f editedFile) headLine(index int) int {
	shift := 0
	for _, h := range f.shifts {
		if h.End <= index {
			shift = h.ReplEnd - h.End
		}
	}
	return index + shift + 1
}

func (e *EditedLines) file(path string) (editedFile, bool) {
	e.once.Do(func() {
		e.files = map[string]func() editedFile{}
		for _, change := range e.change.Files {
			e.files[change.Path] = sync.OnceValue(func() editedFile {
				// A file that is absent, or too large to read, counts as empty.
				before, _ := e.change.Base.ReadFile(change.Path)
				after, _ := e.change.Head.ReadFile(change.Path)
				merged := align.Lines(string(after))
				file := editedFile{
					path:  cmp.Or(change.After.Real, change.Before.Real, change.Path),
					hunks: align.Hunks(align.Lines(string(before)), merged),
					gone:  change.After.ID == "",
				}
				if own, err := e.change.Head.ReadUnmerged(file.path); err == nil {
					file.shifts = align.Hunks(merged, align.Lines(string(own)))
				}
				return file
			})
		}
	})
	if load := e.files[path]; load != nil {
		return load(), true
	}
	return editedFile{}, false
}

// cause returns the first edited line within an origin of the given side,
// and the number of its hunk, which is -1 if there is none.
func (e *EditedLines) cause(side side, origin engine.Origin) (report.Cause, int) {
	file, edited := e.file(origin.File)
	if !edited {
		return report.Cause{}, -1
	}
	if origin.Line == 0 {
		whole := report.Cause{File: file.path, Removed: file.gone}
		if len(file.hunks) == 1 && !file.gone {
			return hunkCause(file, file.hunks[0]), 0
		}
		return whole, 0
	}
	first, last := origin.Line-1, max(origin.Line, origin.EndLine)-1
	span := func(h align.Hunk) (int, int) {
		if side == head {
			return h.ReplStart, h.ReplEnd
		}
		return h.Start, h.End
	}
	from := sort.Search(len(file.hunks), func(i int) bool { _, end := span(file.hunks[i]); return end > first })
	for i, h := range file.hunks[from:] {
		start, end := span(h)
		if start > last {
			break
		}
		if start == end {
			continue
		}
		if side == head {
			return report.Cause{File: file.path, Line: file.headLine(max(start, first))}, from + i
		}
		return report.Cause{File: file.path, Line: max(start, first) + 1, Removed: true}, from + i
	}
	return report.Cause{}, -1
}

func hunkCause(file editedFile, h align.Hunk) report.Cause {
	if h.ReplStart == h.ReplEnd {
		return report.Cause{File: file.path, Line: h.Start + 1, Removed: true}
	}
	return report.Cause{File: file.path, Line: file.headLine(h.ReplStart)}
}

// Causes returns the edited places that had a part in a value, on either side.
func (c *Comparison) Causes(address string, keys []string) []report.Cause {
	if c.Introduced != nil {
		return c.Introduced(c.origins(c.After, address, keys))
	}
	return c.Lines.causes(c.origins(c.Before, address, keys), c.origins(c.After, address, keys))
}

func (c *Comparison) origins(snapshot *engine.Snapshot, address string, keys []string) []engine.Origin {
	if snapshot == nil || snapshot.Origins == nil {
		return nil
	}
	return snapshot.Origins(address, keys, c.Edited)
}

func (c *Comparison) problemCauses(problem engine.Problem) []report.Cause {
	origins := slices.Concat(problem.Origins, c.origins(c.After, "", nil))
	if problem.File != "" && problem.Line > 0 {
		origins = append(origins, engine.Origin{File: problem.File, Line: problem.Line, Relation: engine.Sets})
	}
	var old []engine.Origin
	if problem.Missing != nil {
		old = c.origins(c.Before, problem.Missing[0], problem.Missing[1:])
	}
	return c.Lines.causes(old, origins)
}

// causes prefers places that set a value to those that merely lead to it. An
// old line that the change rewrites is named once, by its new form.
func (e *EditedLines) causes(before, after []engine.Origin) []report.Cause {
	before, after = strengthened(before, after), strengthened(after, before)
	for _, relations := range [][]engine.Relation{{engine.Sets, engine.Referenced}, {engine.Includes, engine.Read}} {
		found := e.editedAmong(head, after, relations)
		for _, old := range e.editedAmong(base, before, relations) {
			staysInFile := func(other report.Cause) bool { return other.File == old.File && !other.Removed }
			if !slices.ContainsFunc(found, staysInFile) {
				found = append(found, old)
			}
		}
		if len(found) > 0 {
			return report.SortCauses(found)
		}
	}
	return nil
}

// strengthened gives a key that one side only read the closer relation that it has on the other,
// which may be the only one to have the item.
func strengthened(origins, others []engine.Origin) []engine.Origin {
	closeness := []engine.Relation{engine.Unrelated, engine.Read, engine.Referenced, engine.Sets}
	isLoose := func(o engine.Origin) bool { return o.Key != "" && slices.Contains(closeness[:2], o.Relation) }
	if !slices.ContainsFunc(origins, isLoose) {
		return origins
	}
	there := map[[2]string]engine.Relation{}
	for _, other := range others {
		there[[2]string{other.File, other.Key}] = other.Relation
	}
	origins = slices.Clone(origins)
	for i, origin := range origins {
		other := there[[2]string{origin.File, origin.Key}]
		if isLoose(origin) && slices.Index(closeness, other) > slices.Index(closeness, origin.Relation) {
			origins[i].Relation = other
		}
	}
	return origins
}

// editedAmong returns, for each run of edited lines, the first that is one of the origins.
func (e *EditedLines) editedAmong(side side, origins []engine.Origin, relations []engine.Relation) []report.Cause {
	type run struct {
		file string
		hunk int
	}
	first := map[run]report.Cause{}
	for _, origin := range origins {
		if !slices.Contains(relations, origin.Relation) {
			continue
		}
		if cause, hunk := e.cause(side, origin); hunk >= 0 {
			other, seen := first[run{cause.File, hunk}]
			if !seen || other.Line == 0 || cause.Line > 0 && cause.Line < other.Line {
				first[run{cause.File, hunk}] = cause
			}
		}
	}
	return report.SortCauses(slices.Collect(maps.Values(first)))
}
