package reporters

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
)

// The descriptions are part of the format of Wikimedia's Puppet catalog compiler.
var pccDescriptions = map[string]string{
	"cancelled": "Not run due to --fail-fast",
	"core_diff": "Differences to core resources",
	"diff":      "Differences to Puppet defined resources",
	"error":     "Failed to compile when change is applied",
	"fail":      "Both catalogs failed to compile or diff errored",
	"noop":      "No difference or change fixed compilation",
}

var pccStates = map[report.State]string{report.Unchecked: "cancelled", report.Broken: "error", report.Failing: "fail"}

type pccHost struct {
	Host        string `json:"host"`
	State       string `json:"state"`
	Description string `json:"description"`
	Diff        struct {
		Full *pccView `json:"full"`
		Core *pccView `json:"core"`
		Main *pccView `json:"main"`
	} `json:"diff"`
}

type pccView struct {
	Total   int       `json:"total"`
	Removed []string  `json:"only_in_self"`
	Added   []string  `json:"only_in_other"`
	Diffs   []pccDiff `json:"resource_diffs"`
	Percent string    `json:"perc_changed"`
}

type pccBuild struct {
	PuppetVersion string                   `json:"puppet_version"`
	JobID         *int                     `json:"job_id"`
	ChangeID      *int                     `json:"change_id"`
	Hosts         []string                 `json:"hosts"`
	States        map[string]pccBuildState `json:"states"`
}

type pccBuildState struct {
	Description string   `json:"description"`
	Hosts       []string `json:"hosts"`
}

// PCC returns the Puppet hosts of a report as the files of Wikimedia's Puppet
// catalog compiler, by path. The job must have had KeepItems set.
func PCC(report *report.Report) (map[string][]byte, error) {
	documents := map[string]any{}
	build := pccBuild{States: map[string]pccBuildState{}}
	for _, target := range report.Targets {
		if engine, _, _ := strings.Cut(target.Engine, ":"); engine != "puppet" {
			continue
		}
		folder := url.PathEscape(target.Name)
		if strings.Trim(folder, ".") == "" {
			folder = "_" + folder
		}
		// A host of several environments gets the first in which something happens.
		path := "pcc/" + folder + "/host.json"
		if earlier, ok := documents[path].(pccHost); !ok || earlier.State == "noop" {
			documents[path] = newPCCHost(target)
		}
	}
	if len(documents) == 0 {
		return map[string][]byte{}, nil
	}
	for _, document := range documents {
		host, _ := document.(pccHost)
		build.Hosts = append(build.Hosts, host.Host)
		build.States[host.State] = pccBuildState{host.Description, append(build.States[host.State].Hosts, host.Host)}
	}
	slices.Sort(build.Hosts)
	for _, state := range build.States {
		slices.Sort(state.Hosts)
	}
	documents["pcc/build.json"] = build
	files := map[string][]byte{}
	for path, document := range documents {
		var err error
		if files[path], err = json.Marshal(document); err != nil {
			return nil, fmt.Errorf("writing %s: %w", path, err)
		}
	}
	return files, nil
}

func newPCCHost(target report.Target) pccHost {
	host := pccHost{Host: target.Name, State: cmp.Or(pccStates[target.State], "noop")}
	if items := target.Items; items != nil {
		host.Diff.Full = newPCCView(items, true, func(string) bool { return true })
		host.Diff.Main = newPCCView(items, false, func(string) bool { return true })
		host.Diff.Core = newPCCView(items, false, isCoreType)
	}
	switch {
	case host.Diff.Core != nil:
		host.State = "core_diff"
	case host.Diff.Main != nil, target.Items == nil && target.State == report.Changed: // a saved report has no items
		host.State = "diff"
	}
	host.Description = pccDescriptions[host.State]
	return host
}

func isCoreType(typ string) bool {
	return !strings.Contains(typ, "::") && typ != "Class" && typ != "Stage" && typ != "Notify"
}

// newPCCView returns nil for a view with nothing in it. With full, added and removed resources are diffed too.
func newPCCView(items *report.Items, full bool, wanted func(typ string) bool) *pccView {
	view := &pccView{Total: items.BaseTotal, Removed: []string{}, Added: []string{}, Diffs: []pccDiff{}}
	for _, pair := range items.Differing {
		// A catalog does not hold the resources that its host exports.
		if typ, _, _ := strings.Cut(pair.Address, "["); !wanted(typ) || strings.HasPrefix(typ, "@@") {
			continue
		}
		if pair.After == nil {
			view.Removed = append(view.Removed, pair.Address)
		} else if pair.Before == nil {
			view.Added = append(view.Added, pair.Address)
		}
		if diff, differs := newPCCDiff(pair); differs && (full || pair.Before != nil && pair.After != nil) {
			view.Diffs = append(view.Diffs, diff)
		}
	}
	count := len(view.Removed) + len(view.Added) + len(view.Diffs)
	if count == 0 {
		return nil
	}
	slices.Sort(view.Removed)
	slices.Sort(view.Added)
	slices.SortFunc(view.Diffs, func(a, b pccDiff) int { return strings.Compare(a.Resource, b.Resource) })
	view.Percent = fmt.Sprintf("%.2f%%", 100*float64(count)/float64(max(view.Total, 1)))
	return view
}
