// Package pcc writes a report's Puppet hosts in the format of Wikimedia's Puppet catalog compiler, PCC.
package pcc

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"fleetdiff/diffing/report"
)

// The descriptions are part of the format.
var descriptions = map[string]string{
	"cancelled": "Not run due to --fail-fast",
	"core_diff": "Differences to core resources",
	"diff":      "Differences to Puppet defined resources",
	"error":     "Failed to compile when change is applied",
	"fail":      "Both catalogs failed to compile or diff errored",
	"noop":      "No difference or change fixed compilation",
}

var states = map[report.State]string{report.Unchecked: "cancelled", report.Broken: "error", report.Failing: "fail"}

type hostFile struct {
	Host        string `json:"host"`
	State       string `json:"state"`
	Description string `json:"description"`
	Diff        struct {
		Full *view `json:"full"`
		Core *view `json:"core"`
		Main *view `json:"main"`
	} `json:"diff"`
}

type view struct {
	Total   int            `json:"total"`
	Removed []string       `json:"only_in_self"`
	Added   []string       `json:"only_in_other"`
	Diffs   []resourceDiff `json:"resource_diffs"`
	Percent string         `json:"perc_changed"`
}

type buildFile struct {
	PuppetVersion string                `json:"puppet_version"`
	JobID         *int                  `json:"job_id"`
	ChangeID      *int                  `json:"change_id"`
	Hosts         []string              `json:"hosts"`
	States        map[string]buildState `json:"states"`
}

type buildState struct {
	Description string   `json:"description"`
	Hosts       []string `json:"hosts"`
}

// Files returns the Puppet hosts of a report as PCC's files, by path.
// The job must have had KeepItems set.
func Files(report *report.Report) (map[string][]byte, error) {
	documents := map[string]any{}
	build := buildFile{States: map[string]buildState{}}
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
		if earlier, ok := documents[path].(hostFile); !ok || earlier.State == "noop" {
			documents[path] = newHostFile(target)
		}
	}
	if len(documents) == 0 {
		return map[string][]byte{}, nil
	}
	for _, document := range documents {
		host, _ := document.(hostFile)
		build.Hosts = append(build.Hosts, host.Host)
		build.States[host.State] = buildState{host.Description, append(build.States[host.State].Hosts, host.Host)}
	}
	slices.Sort(build.Hosts)
	for _, state := range build.States {
		slices.Sort(state.Hosts)
	}
	documents["pcc/build.json"] = build
	files := map[string][]byte{}
	for path, document := range documents {
		var err error
		if files[path], err = json.Marshal(document, jsonv1.DefaultOptionsV1()); err != nil {
			return nil, fmt.Errorf("writing %s: %w", path, err)
		}
	}
	return files, nil
}

func newHostFile(target report.Target) hostFile {
	host := hostFile{Host: target.Name, State: cmp.Or(states[target.State], "noop")}
	if items := target.Items; items != nil {
		host.Diff.Full = newView(items, true, func(string) bool { return true })
		host.Diff.Main = newView(items, false, func(string) bool { return true })
		host.Diff.Core = newView(items, false, isCoreType)
	}
	switch {
	case host.Diff.Core != nil:
		host.State = "core_diff"
	case host.Diff.Main != nil, target.Items == nil && target.State == report.Changed: // a saved report has no items
		host.State = "diff"
	}
	host.Description = descriptions[host.State]
	return host
}

func isCoreType(typ string) bool {
	return !strings.Contains(typ, "::") && typ != "Class" && typ != "Stage" && typ != "Notify"
}

// newView returns nil for a view with nothing in it. With full, added and removed resources are diffed too.
func newView(items *report.Items, full bool, wanted func(typ string) bool) *view {
	v := &view{Total: items.BaseTotal, Removed: []string{}, Added: []string{}, Diffs: []resourceDiff{}}
	for _, pair := range items.Differing {
		// A catalog does not hold the resources that its host exports.
		if typ, _, _ := strings.Cut(pair.Address, "["); !wanted(typ) || strings.HasPrefix(typ, "@@") {
			continue
		}
		if pair.After == nil {
			v.Removed = append(v.Removed, pair.Address)
		} else if pair.Before == nil {
			v.Added = append(v.Added, pair.Address)
		}
		if diff, differs := newResourceDiff(pair); differs && (full || pair.Before != nil && pair.After != nil) {
			v.Diffs = append(v.Diffs, diff)
		}
	}
	count := len(v.Removed) + len(v.Added) + len(v.Diffs)
	if count == 0 {
		return nil
	}
	slices.Sort(v.Removed)
	slices.Sort(v.Added)
	slices.SortFunc(v.Diffs, func(a, b resourceDiff) int { return strings.Compare(a.Resource, b.Resource) })
	v.Percent = fmt.Sprintf("%.2f%%", 100*float64(count)/float64(max(v.Total, 1)))
	return v
}
