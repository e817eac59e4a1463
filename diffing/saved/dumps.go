package saved

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// A shape is what the top of a dump looks like.
type shape uint8

const (
	// barePillar is the keys of one host.
	barePillar shape = iota
	// minions maps each minion to its pillar. It cannot be told from a bare pillar that holds only maps.
	minions
	// nodes maps each host to what reclass or fleetdiff render says of it.
	nodes
)

// saltMask is what Salt 3008 prints in place of every value, unless told otherwise.
const saltMask = "**********"

func parseDump(f file) (*value.Value, error) {
	if f.empty() {
		return nil, errors.New("it is empty")
	}
	root, err := dump.Parse(f.data)
	if err == nil && !root.Is(value.Map) {
		err = errors.New("it is neither a Puppet catalog nor a map of keys")
	}
	if err != nil && strings.Contains(string(f.data[:min(len(f.data), 1000)]), "    ----------") {
		return nil, errors.New("it is Salt's output for people; save it again with --out=json")
	}
	if err != nil {
		return nil, err
	}
	// The salt-api wraps the answers.
	if wrapped := root.Get("return").Elements(); len(root.Keys) == 1 && len(wrapped) == 1 && wrapped[0].Is(value.Map) {
		root = wrapped[0]
	}
	return root, nil
}

// hostsOf returns a dump's shape and its hosts. One whose name the dump does not give is called "".
func hostsOf(root *value.Value) (shape, *value.Value) {
	one := func(name string, host *value.Value) *value.Value {
		return value.NewMap(map[string]*value.Value{name: host})
	}
	every := func(test func(*value.Value) bool) bool {
		return len(root.Items) > 0 && !slices.ContainsFunc(root.Items, func(v *value.Value) bool { return !test(v) })
	}
	switch {
	case root.Get("__reclass__") != nil && root.Get("nodes").Is(value.Map) && root.Get("classes").Is(value.Map):
		return nodes, root.Get("nodes")
	case isNode(root):
		return nodes, one(root.Get("__reclass__", "name").Str(), root)
	case every(isRendered):
		return nodes, root
	case len(root.Keys) == 1 && root.Get("local").Is(value.Map):
		return minions, one("", root.Items[0])
	case every(func(v *value.Value) bool { return v.Is(value.Map) || isSilence(v) }):
		return minions, root
	}
	return barePillar, one("", root)
}

func isNode(v *value.Value) bool {
	return v.Get("parameters").Is(value.Map) && v.Get("classes").Is(value.List)
}

func isRendered(v *value.Value) bool {
	return isNode(v) || len(v.Keys) == 1 && (v.Get("data").Is(value.Map) || v.Get("error") != nil)
}

// isSilence recognises what the salt command prints for a minion that gave no pillar.
func isSilence(v *value.Value) bool {
	return slices.ContainsFunc([]string{"Minion did not return", "The minion function caused an exception"}, func(start string) bool {
		return strings.HasPrefix(v.Str(), start)
	})
}

func readDumps(files [2]file) (hosts [2]loaders, err error) {
	var roots, found [2]*value.Value
	var shapes [2]shape
	if err := both(func(i int) (err error) {
		if roots[i], err = parseDump(files[i]); err != nil {
			return fmt.Errorf("%s: %w", files[i].path, err)
		}
		shapes[i], found[i] = hostsOf(roots[i])
		return nil
	}); err != nil {
		return hosts, err
	}
	for i := range hosts {
		hosts[i] = loaders{}
		if shapes[i] == minions && shapes[1-i] == barePillar && len(roots[1-i].Keys) > 0 && found[i].Get("") == nil && !isOnlyHost(roots[i], roots[1-i]) {
			hosts[i][""] = loaded(pillarSnapshot(roots[i]))
			continue
		}
		for name, host := range found[i].Entries() {
			hosts[i][name] = func() (*engine.Snapshot, error) { return snapshotOf(shapes[i], host) }
		}
	}
	return hosts, nil
}

// isOnlyHost reports whether the one key of root is a host's name rather than a key that the bare pillar has too.
func isOnlyHost(root, bare *value.Value) bool {
	return len(root.Keys) == 1 && bare.Get(root.Keys[0]) == nil
}

// readOneHost reads a file of a folder, which is named after its host.
func readOneHost(f file) (*engine.Snapshot, error) {
	root, err := parseDump(f)
	if err != nil {
		return nil, err
	}
	shape, hosts := hostsOf(root)
	switch {
	case len(hosts.Keys) == 1 && (shape == nodes || hosts.Keys[0] == "" || hosts.Keys[0] == stem(f.path)):
		return snapshotOf(shape, hosts.Items[0])
	case shape == nodes || slices.ContainsFunc(hosts.Items, isSilence):
		return nil, errors.New("it holds several hosts; compare it as a file, not as part of a folder")
	}
	return pillarSnapshot(root)
}

func snapshotOf(shape shape, host *value.Value) (*engine.Snapshot, error) {
	switch {
	case shape != nodes && isSilence(host):
		return nil, errors.New("the minion gave no pillar when the file was saved")
	case shape != nodes:
		return pillarSnapshot(host)
	case len(host.Keys) == 1 && host.Get("error") != nil:
		message := host.Get("error")
		if message.Is(value.Map) {
			message = message.Get("message")
		}
		return &engine.Snapshot{Problems: []engine.Problem{{Message: message.Str()}}}, nil
	case !isNode(host):
		host = host.Get("data")
	}
	snapshot := &engine.Snapshot{}
	for address, data := range host.Entries() {
		item := engine.Item{Address: address, Value: data}
		switch {
		case address == "__reclass__": // holds the time of the run
			continue
		case address == "parameters" && data.Is(value.Map):
			item = dump.Pillar(data)
		case address == "exports" && data.Is(value.Map):
			item.Role = engine.Keys
		case address == "classes":
			item.Role = engine.Uncounted
		}
		snapshot.Items = append(snapshot.Items, item)
	}
	if anyLeaf(host, func(text string) bool { return strings.Contains(text, secrets.Hidden) }) {
		snapshot.Notes = []string{"Secrets were hidden when the file was saved, so a change to one cannot be seen; render with `--show-secrets`."}
	}
	return snapshot, nil
}

func pillarSnapshot(pillar *value.Value) (*engine.Snapshot, error) {
	if anyLeaf(pillar, func(text string) bool { return text == saltMask }) &&
		!anyLeaf(pillar, func(text string) bool { return !slices.Contains([]string{saltMask, "", "0", "0.0", "false"}, text) }) {
		return nil, errors.New("every value was masked by Salt; save the pillar again with `pillar.items unmask=True`")
	}
	snapshot := &engine.Snapshot{Items: []engine.Item{dump.Pillar(pillar)}}
	for _, message := range pillar.Get("_errors").Elements() {
		// Further lines quote the pillar's source.
		first, _, _ := strings.Cut(message.Str(), "\n")
		snapshot.Problems = append(snapshot.Problems, engine.Problem{Message: first})
	}
	return snapshot, nil
}

func anyLeaf(v *value.Value, test func(text string) bool) bool {
	return v != nil && (test(v.Text) || slices.ContainsFunc(v.Items, func(item *value.Value) bool { return anyLeaf(item, test) }))
}
