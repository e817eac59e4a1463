package findings

import (
	"fmt"
	"maps"
	"slices"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/secrets"
)

// A Collector keeps each difference, failure, note and gap once, with all its targets.
// The order in which things are added makes no difference to what it holds.
type Collector struct {
	targets     []report.Target
	differences map[string]*compare.Difference
	failures    map[string]*report.Failure
	effects     map[string]*report.Effect
	warnings    map[string]*report.Warning
	notes       map[string]*report.Note
	gaps        map[string]*Gap
	read        map[string]bool
	provisional map[string]*Provisional
	deltas      map[compare.Identity][]compare.Delta
	updates     []Update
	blobs       map[string][]byte
	size        int

	secrets, otherSecrets secrets.Set
}

// NewCollector returns an empty one.
func NewCollector() *Collector {
	return &Collector{differences: map[string]*compare.Difference{}, failures: map[string]*report.Failure{},
		warnings: map[string]*report.Warning{}, notes: map[string]*report.Note{},
		gaps: map[string]*Gap{}, read: map[string]bool{}, effects: map[string]*report.Effect{},
		provisional: map[string]*Provisional{}, deltas: map[compare.Identity][]compare.Delta{},
		blobs: map[string][]byte{}}
}

// Add leaves found as it is. Its results replace the provisional ones of the same targets.
func (c *Collector) Add(found *Findings) {
	c.AddTargets(found.Targets...)
	for i := 0; len(c.provisional) > 0 && i < len(found.Targets); i++ {
		delete(c.provisional, targetKey(found.Targets[i].Engine, found.Targets[i].Name))
	}
	for _, p := range found.Provisional {
		c.provisional[p.key()] = &p
	}
	maps.Copy(c.deltas, found.Deltas)
	c.updates = append(c.updates, found.Updates...)
	maps.Copy(c.blobs, found.Blobs)
	for _, effect := range found.Effects {
		effect.Targets = slices.Clone(effect.Targets)
		gather(c.effects, effect.Engine+"\x00"+string(effect.Kind)+"\x00"+effect.Address, &effect,
			func(group, other *report.Effect) { group.Absorb(*other) })
	}
	for _, d := range found.Differences {
		identity := d.Identity()
		c.size += compare.PlaceSize
		if c.differences[string(identity[:])] == nil {
			c.size += d.Size()
		}
		own := *d
		own.Targets, own.Resources, own.Reach = slices.Clip(d.Targets), slices.Clip(d.Resources), slices.Clip(d.Reach)
		gather(c.differences, string(identity[:]), &own, (*compare.Difference).Absorb)
	}
	for _, failure := range found.Failures {
		c.AddFailure(failure)
	}
	for _, note := range found.Notes {
		c.addNote(note)
	}
	c.AddWarnings(found.Warnings)
	c.AddGaps(found.Gaps)
	c.AddRead(found.Read)
	c.secrets.Add(found.Secrets...)
	c.otherSecrets.Add(found.OtherSecrets...)
}

// AddTargets is for those that have nothing else to report.
func (c *Collector) AddTargets(targets ...report.Target) { c.targets = append(c.targets, targets...) }

// Size is about how many bytes the differences take.
func (c *Collector) Size() int { return c.size }

func gather[T any](groups map[string]*T, identity string, one *T, absorb func(group, other *T)) {
	if group := groups[identity]; group != nil {
		absorb(group, one)
	} else {
		groups[identity] = one
	}
}

// AddFailure joins a failure to those that say the same.
func (c *Collector) AddFailure(f report.Failure) {
	f.Targets, f.Reach = slices.Clone(f.Targets), slices.Clip(f.Reach)
	identity := fmt.Sprintf("%s\x00%s\x00%s\x00%d\x00%s\x00%s", f.Engine, f.State, f.File, f.Line, f.Key, f.Message)
	gather(c.failures, identity, &f, func(group, other *report.Failure) {
		group.Targets, group.Causes, group.Reach = group.Blame().Join(other.Blame())
		group.Through = report.JoinNames(group.Through, other.Through)
	})
}

// AddNotes is for a target that the change does not touch.
func (c *Collector) AddNotes(target string, texts []string) {
	for _, text := range texts {
		c.addNote(report.Note{Text: text, Targets: []string{target}, Routine: true})
	}
}

func (c *Collector) addNote(note report.Note) {
	note.Targets = slices.Clone(note.Targets)
	gather(c.notes, note.Text, &note, func(group, other *report.Note) {
		group.Routine = group.Routine || other.Routine
		group.Targets = append(group.Targets, other.Targets...)
	})
}

// AddWarnings joins warnings to those that say the same.
func (c *Collector) AddWarnings(warnings []report.Warning) {
	for _, w := range warnings {
		w.Targets = slices.Clone(w.Targets)
		identity := fmt.Sprintf("%s\x00%s\x00%s\x00%09d\x00%s", w.Engine, w.Kind, w.File, w.Line, w.Message)
		gather(c.warnings, identity, &w, func(group, other *report.Warning) {
			group.Targets = append(group.Targets, other.Targets...)
		})
	}
}

// AddRead takes changed files that some target has read.
func (c *Collector) AddRead(files []string) {
	for _, file := range files {
		c.read[file] = true
	}
}

// IsRead reports whether some target has read a changed file.
func (c *Collector) IsRead(file string) bool { return c.read[file] }

// Findings returns all that was added, in an order that does not depend on when.
func (c *Collector) Findings() *Findings {
	found := &Findings{Targets: c.targets, Failures: inOrder(c.failures), Notes: inOrder(c.notes),
		Gaps: inOrder(c.gaps), Effects: inOrder(c.effects), Updates: c.updates, Blobs: c.blobs,
		Read: slices.Sorted(maps.Keys(c.read)), Secrets: c.secrets.All(), OtherSecrets: c.otherSecrets.All()}
	for _, identity := range slices.Sorted(maps.Keys(c.differences)) {
		d := c.differences[identity]
		d.Targets = distinct(d.Targets)
		found.Differences = append(found.Differences, d)
	}
	c.keepProvisional(found)
	found.Warnings = inOrder(c.warnings)
	for i, warning := range found.Warnings {
		found.Warnings[i].Targets = distinct(warning.Targets)
	}
	for i, note := range found.Notes {
		found.Notes[i].Targets = distinct(note.Targets)
	}
	return found
}

func inOrder[T any](groups map[string]*T) []T {
	var all []T
	for _, identity := range slices.Sorted(maps.Keys(groups)) {
		all = append(all, *groups[identity])
	}
	return all
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
