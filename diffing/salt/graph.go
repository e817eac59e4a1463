package salt

import (
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// watchers are the state modules, or functions, whose mod_watch does something. For the others, `watch` is `require`.
var watchers = map[string]engine.Reaction{
	"service.running": engine.Restarts, "supervisord.running": engine.Restarts, "mount.mounted": engine.Restarts,
	"docker_container.running": engine.Restarts,
	"cmd":                      engine.Runs, "module": engine.Runs, "at.watch": engine.Runs,
}

// gates are the requisites that let a state run only after another has changed or failed.
var (
	gates      = []string{"onchanges", "onchanges_any", "prereq", "onfail", "onfail_any", "onfail_all"}
	requisites = append([]string{"require", "require_any", "watch", "watch_any", "listen"}, gates...)
)

// passive are the arguments that say when or how a state runs, and not what it makes.
var passive = append([]string{
	"order", "parallel", "failhard", "retry", "fire_event", "onlyif", "unless", "creates", "check_cmd",
	"reload_modules", "reload_grains", "reload_pillar", "makedirs", "backup", "show_changes", "show_diff",
	"keep_source", "reload", "full_restart", "init_delay",
}, requisites...)

// newGraph takes the states with their items' values.
func newGraph(states []state, values []*value.Value) *engine.Graph {
	graph := &engine.Graph{Notifies: map[string][]string{}, Reactions: map[string]engine.Reaction{},
		Acts: acts, Starts: starts, Loses: loses}
	for i, s := range states {
		reaction := max(watchers[s.Module], watchers[s.Module+"."+values[i].Get("fun").Str()])
		var senders []string
		if reaction != engine.Ignores {
			senders = s.Watches
		}
		// A service that may run only makes sure that it is up.
		if len(s.Gates) > 0 && reaction != engine.Restarts {
			reaction, senders = engine.Runs, slices.Concat(senders, s.Gates)
		}
		graph.Reactions[s.Address] = reaction
		for _, sender := range senders {
			graph.Notifies[sender] = append(graph.Notifies[sender], s.Address)
		}
	}
	return graph
}

// function returns the name of an item's state function, such as file.managed, or "" for a side that lacks it.
func function(item *engine.Item) string {
	if item == nil {
		return ""
	}
	module, _, _ := strings.Cut(item.Address, "[")
	return strings.ToLower(module) + "." + item.Value.Get("fun").Str()
}

// acts is false for a state that goes away, since Salt then leaves what it made alone.
func acts(before, after *engine.Item) bool {
	if after == nil || after.Value.Get("fun") == nil {
		return false
	}
	waits := strings.Contains(function(after), ".wait") ||
		slices.ContainsFunc(gates, func(key string) bool { return after.Value.Get(key) != nil })
	if waits || before == nil {
		return !waits
	}
	keepsContent := value.Equal(after.Value.Get("replace"), value.False)
	for key, pair := range value.Zip(before.Value, after.Value) {
		idle := slices.Contains(passive, key) || keepsContent && (key == "content" || key == "files")
		if !idle && !value.EqualUnmarked(pair.Before, pair.After) {
			return true
		}
	}
	return false
}

// starts is for a service that was stopped. One that is only new to Salt may be up already, and is then restarted.
func starts(before, after *engine.Item) bool {
	return function(before) == "service.dead" && function(after) == "service.running"
}

var losses = map[string]engine.Loss{
	"service.dead": engine.Stops, "supervisord.dead": engine.Stops, "docker_container.stopped": engine.Stops,
	"pkg.removed": engine.Removes, "pkg.purged": engine.Removes, "user.absent": engine.Removes,
}

func loses(before, after *engine.Item) engine.Loss {
	loss := losses[function(after)]
	if loss != engine.NoLoss && loss == losses[function(before)] &&
		value.EqualUnmarked(before.Value.Get("pkgs"), after.Value.Get("pkgs")) {
		return engine.NoLoss
	}
	return loss
}
