package compare

import (
	"maps"
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
)

// maxTriggers is how many of the edits that set an effect off are named. It also keeps the walk linear.
const maxTriggers = 5

var (
	reactionKinds = map[engine.Reaction]report.EffectKind{engine.Restarts: report.Restart, engine.Runs: report.Run}
	lossKinds     = map[engine.Loss]report.EffectKind{engine.Stops: report.Stop, engine.Removes: report.Remove}
)

// FindEffects works out what applying the differences would restart, run, stop or remove.
// It is for two snapshots that Items has compared.
func (c *Comparison) FindEffects() {
	if c.Target.Changed == 0 || c.After.Graph == nil {
		return
	}
	graph := c.After.Graph(c.Before.Items)
	if graph == nil {
		return
	}
	edited := map[string]bool{}
	for _, d := range c.Differences {
		if d.Attribution == report.Caused && d.Keys == nil {
			edited[d.Address] = true
		}
	}
	before, after := itemsAt(c.Before, edited), itemsAt(c.After, edited)
	var acting []string
	started := map[string]bool{}
	for _, address := range slices.Sorted(maps.Keys(edited)) {
		old, now := before[address], after[address]
		if graph.Acts(old, now) {
			acting = append(acting, address)
		}
		started[address] = graph.Starts != nil && graph.Starts(old, now)
		if graph.Loses != nil {
			c.addEffect(lossKinds[graph.Loses(old, now)], address, []string{address})
		}
	}
	triggers := walk(graph, acting)
	for _, node := range slices.Sorted(maps.Keys(triggers)) {
		if kind := reactionKinds[graph.Reactions[node]]; kind != "" && !started[node] {
			c.addEffect(kind, node, triggers[node])
			c.Target.Refreshes = append(c.Target.Refreshes, node)
		}
	}
}

func itemsAt(snapshot *engine.Snapshot, addresses map[string]bool) map[string]*engine.Item {
	items := make(map[string]*engine.Item, len(addresses))
	for i, item := range snapshot.Items {
		if addresses[item.Address] {
			items[item.Address] = &snapshot.Items[i]
		}
	}
	return items
}

// walk returns the nodes that react to an event, each with the first few of the acting items that it comes from.
func walk(graph *engine.Graph, acting []string) map[string][]string {
	triggers := map[string][]string{}
	for _, trigger := range acting {
		for queue := slices.Clone(graph.Notifies[trigger]); len(queue) > 0; queue = queue[1:] {
			node, known := queue[0], triggers[queue[0]]
			if graph.Reactions[node] == engine.Ignores || len(known) == maxTriggers || slices.Contains(known, trigger) {
				continue
			}
			triggers[node] = append(known, trigger)
			queue = append(queue, graph.Notifies[node]...)
		}
	}
	return triggers
}

func (c *Comparison) addEffect(kind report.EffectKind, address string, triggers []string) {
	if kind != "" {
		c.Effects = append(c.Effects, report.Effect{
			Engine: c.Target.Engine, Kind: kind, Address: address, Targets: []string{c.Target.Name}, By: triggers,
		})
	}
}
