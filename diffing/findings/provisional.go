package findings

import (
	"maps"
	"slices"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/report"
)

// provisionalSize is about what a difference takes without its deltas.
const provisionalSize = 320

// A Provisional is the result of one target that reads from others, which a later round may replace.
// Its differences lack their deltas, which are kept once for all such targets.
type Provisional struct {
	Found      *Findings
	Identities []compare.Identity
}

func (p Provisional) key() string {
	return targetKey(p.Found.Targets[0].Engine, p.Found.Targets[0].Name)
}

func targetKey(engineName, target string) string { return engineName + "\x00" + target }

// AddProvisional takes found over.
func (c *Collector) AddProvisional(found *Findings) {
	p := Provisional{Found: found}
	for _, d := range found.Differences {
		identity := d.Identity()
		c.size += provisionalSize
		if _, known := c.deltas[identity]; !known {
			c.deltas[identity] = d.Deltas
			c.size += d.Size()
		}
		d.Deltas, p.Identities = nil, append(p.Identities, identity)
	}
	c.provisional[p.key()] = &p
}

// keepProvisional fills in found, and leaves out the deltas of results that were replaced.
func (c *Collector) keepProvisional(found *Findings) {
	found.Deltas = map[compare.Identity][]compare.Delta{}
	found.Provisional = inOrder(c.provisional)
	for _, p := range found.Provisional {
		for _, identity := range p.Identities {
			found.Deltas[identity] = c.deltas[identity]
		}
	}
}

// States are where each engine's targets stand between two rounds, by its name.
type States map[string]*fleet.State

// ApplyUpdates hands the states what the targets asked and exported, and forgets that.
func (c *Collector) ApplyUpdates(states States) {
	for _, update := range c.updates {
		states[update.Engine].Apply(update.Update, c.blobs)
	}
	c.updates, c.blobs = nil, map[string][]byte{}
}

// Doubt makes a target unchecked. One that blocks anyway, or goes away, keeps its state.
func (c *Collector) Doubt(engineName string, doubt fleet.Doubt) {
	p, known := c.provisional[targetKey(engineName, doubt.Name)]
	if !known {
		return
	}
	target := &p.Found.Targets[0]
	failed := Unchecked(report.Target{Engine: engineName, Name: doubt.Name, Kind: target.Kind, Asks: true},
		doubt.Message)
	if !target.Touched {
		target.Touched, target.Reason = true, "it reads from other targets"
	}
	keeps := []report.State{report.Broken, report.Removed, report.Failing, report.Unchecked}
	switch {
	case doubt.Void:
		failed.Targets[0].Touched, failed.Targets[0].Reason = true, target.Reason
		c.AddProvisional(failed)
	case !slices.Contains(keeps, target.State):
		target.State, p.Found.Failures = report.Unchecked, append(p.Found.Failures, failed.Failures...)
	}
}

// Finalise merges the provisional results with the others, once it has traced their causes to other targets.
func (c *Collector) Finalise(states States) {
	results := inOrder(c.provisional)
	clear(c.provisional)
	if len(results) == 0 {
		return
	}
	differences := slices.Collect(maps.Values(c.differences))
	for _, p := range results {
		differences = append(differences, p.Found.Differences...)
	}
	tracer := newTracer(states, differences)
	for _, p := range results {
		for i, d := range p.Found.Differences {
			d.Deltas = c.deltas[p.Identities[i]]
		}
		tracer.trace(p.Found)
	}
	for _, p := range results {
		c.Add(p.Found)
	}
}
