package saved

import (
	"cmp"
	"slices"
	"strings"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

const noteHidden = "Secrets were hidden when the file was saved, so a change to one cannot be seen; " +
	"render with `--show-secrets`."

// readNodes recognises what reclass and fleetdiff render print.
func readNodes(top *dump.Document) (*file, error) {
	members := top.Members
	switch {
	case members.Get("__reclass__") != nil &&
		members.Get("nodes").Kind() == '{' && members.Get("classes").Kind() == '{':
		return &file{format: nodes, hosts: members.Get("nodes").Members()}, nil
	case isNode(members):
		name := members.Get("__reclass__").Members().Get("name").Text()
		return &file{format: nodes, hosts: dump.Members{{Key: name, Value: top.JSON}}}, nil
	case members.All(isRendered):
		return &file{format: nodes, hosts: members}, nil
	}
	return nil, nil
}

func isNode(members dump.Members) bool {
	return members.Get("parameters").Kind() == '{' && members.Get("classes").Kind() == '['
}

func isRendered(host dump.Member) bool {
	members := host.Value.Members()
	return isNode(members) || len(members) == 1 && (members.Get("data").Kind() == '{' || members.Get("error") != nil)
}

func nodeSnapshot(text dump.JSON) (*engine.Snapshot, error) {
	host, err := text.Value()
	switch {
	case err != nil:
		return nil, err
	case len(host.Keys) == 1 && host.Get("error") != nil:
		message := cmp.Or(host.Get("error", "message"), host.Get("error"))
		return &engine.Snapshot{Problems: []engine.Problem{{Message: message.Str()}}}, nil
	case len(host.Keys) == 1 && host.Get("data") != nil:
		host = host.Get("data")
	}
	if !host.Is(value.Map) {
		return nil, errUnknown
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
	if anyPart(host, func(v *value.Value) bool { return strings.Contains(v.Text, secrets.Hidden) }) {
		snapshot.Notes = []string{noteHidden}
	}
	return snapshot, nil
}

// anyPart reports whether v, or anything in it, passes the test.
func anyPart(v *value.Value, test func(*value.Value) bool) bool {
	return test(v) || slices.ContainsFunc(v.Items, func(item *value.Value) bool { return anyPart(item, test) })
}
