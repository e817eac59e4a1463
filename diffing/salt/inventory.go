package salt

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/reclass"
	"fleetdiff/diffing/salt/grains"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// usualStates are where states are looked for beside an inventory, when no setting says.
var usualStates = []string{"salt", "states"}

// FindWith is Find for a repository that may also hold a reclass inventory. With states beside it, its
// nodes are the minions, with their parameters as the pillar and their applications as the top.
func FindWith(findInventory engine.Finder) engine.Finder {
	return func(setup *engine.Setup, trees ...*git.Tree) ([]engine.Engine, error) {
		inventories, err := findInventory(setup, trees...)
		if err != nil {
			return nil, err
		}
		settings, hasStates := statesBeside(setup.Settings.Salt, trees)
		if len(inventories) != 1 || !hasStates {
			own, err := Find(setup, trees...)
			return append(inventories, own...), err
		}
		return newEngine(setup, settings, inventories[0])
	}
}

// statesBeside returns the settings with which to render the trees' states, if they have any.
func statesBeside(own *config.Salt, trees []*git.Tree) (settings config.Salt, found bool) {
	if own != nil {
		settings = *own
	}
	if len(settings.FileRoots) > 0 || settings.Options["file_roots"] != nil {
		return settings, len(trees) > 0
	}
	isSLS := func(file git.File) bool { return path.Ext(file.Path) == ".sls" }
	for i, dir := range usualStates {
		hasStates := func(tree *git.Tree) bool { return slices.ContainsFunc(tree.Under(dir), isSLS) }
		if slices.ContainsFunc(trees, hasStates) {
			if i > 0 && len(settings.MasterConfig) == 0 {
				settings.FileRoots = config.SaltRoots{{Name: "base", Folders: []string{dir}}}
			}
			return settings, true
		}
	}
	return settings, false
}

func namesOf(ctx context.Context, inventory engine.Evaluator) ([]string, error) {
	targets, err := inventory.Targets(ctx)
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	return names, err
}

// withNodes returns the inventory's nodes as minions.
// Those that have only grains stay if a top file gives them a pillar.
func (e *evaluator) withNodes(ctx context.Context, saved map[string]*grains.Minion) (map[string]*grains.Minion, error) {
	nodes, err := namesOf(ctx, e.nodes)
	if err != nil {
		return nil, err
	}
	if e.tree != e.trusted && len(saved) > 0 {
		old, err := e.inventory.Open(ctx, e.trusted, e.trusted)
		if err != nil {
			return nil, err
		}
		defer old.Close()
		known, _ := namesOf(ctx, old) // if the base cannot be listed, every node is new
		slices.Sort(known)
		grains.Lend(saved, slices.DeleteFunc(slices.Clone(nodes), func(name string) bool {
			_, isKnown := slices.BinarySearch(known, name)
			return isKnown
		}))
	}
	all := map[string]*grains.Minion{}
	for _, name := range nodes {
		node := *grains.None(name)
		if own := ownGrains(saved, name); own != nil {
			node = *own
			delete(saved, own.Name)
		}
		node.Name, node.IsNode = name, true
		all[name] = &node
	}
	if e.trusted.Has(usualPillarTop) || len(e.settings.PillarRoots) > 0 {
		maps.Copy(all, saved)
	}
	return all, nil
}

// ownGrains also finds those that are saved under the first label of a node's name.
func ownGrains(saved map[string]*grains.Minion, node string) *grains.Minion {
	if own := saved[node]; own != nil {
		return own
	}
	short, _, _ := strings.Cut(node, ".")
	if own := saved[short]; own != nil {
		if id, _, _ := own.Grains(); id == node {
			return own
		}
	}
	return nil
}

// askWithNode hands the worker what reclass's ext_pillar and master_tops would give Salt.
func askWithNode(r *request, node *engine.Snapshot) {
	items := map[string]*value.Value{}
	for _, item := range node.Items {
		items[item.Address] = item.Value
	}
	r.Inventory = node.Exports(reclass.PillarTopic)
	r.Applications = map[string]jsontext.Value{items["environment"].Str(): items["applications"].AppendJSON(nil)}
}

// addNode adds what the inventory says of a node to the snapshot of its minion, whose first item is the pillar.
func addNode(snapshot, node *engine.Snapshot) {
	snapshot.Inputs = slices.Concat(snapshot.Inputs, node.Inputs)
	snapshot.Contents.Classes = slices.Concat(node.Contents.Classes, snapshot.Contents.Classes)
	if snapshot.Failed() {
		return
	}
	pillar := &snapshot.Items[0]
	keys := maps.Collect(pillar.Value.Entries())
	delete(keys, reclass.NodeKey)
	pillar.Value = value.NewMap(keys)
	own := map[string]bool{}
	for _, item := range node.Items {
		own[item.Address] = true
		if item.Address != pillar.Address {
			snapshot.Items = append(snapshot.Items, item)
		}
	}
	minions := snapshot.Origins
	snapshot.Origins = func(address string, path []string, edited []engine.Part) []engine.Origin {
		if own[address] {
			return append(node.Origins(address, path, edited), minions(address, path, edited)...)
		}
		return minions(address, path, edited)
	}
}
