// Package pcc reads the results of PCC, which is Wikimedia's Puppet catalog compiler.
package pcc

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/catalog"
	"fleetdiff/internal/input"
	"fleetdiff/internal/value"
)

const (
	maxPCCResources = 250_000
	// maxSkippedLines bounds the stand-in lines that keep one file's line numbers right.
	maxSkippedLines = 100_000
)

type pccView struct {
	Total   int      `json:"total"`
	Removed []string `json:"only_in_self"`
	Added   []string `json:"only_in_other"`
	Diffs   []struct {
		Resource   string  `json:"resource"`
		Content    *string `json:"content"`
		Parameters string  `json:"parameters"`
	} `json:"resource_diffs"`
}

// Read turns a host.json of Wikimedia's Puppet catalog compiler into two
// snapshots that differ as it says. For a host that the compiler did not
// check, it returns the name together with an error.
func Read(data []byte) (host string, before, after *engine.Snapshot, err error) {
	var file struct {
		Host  string `json:"host"`
		State string `json:"state"`
		Diff  struct {
			Full *pccView `json:"full"`
			Main *pccView `json:"main"`
		} `json:"diff"`
	}
	if len(data) > input.MaxHostSize {
		return "", nil, nil, input.ErrHostTooLarge
	}
	// Python writes half of a surrogate pair for a byte that it could not decode.
	if err := json.Unmarshal(data, &file, jsontext.AllowInvalidUTF8(true)); err != nil {
		return "", nil, nil, fmt.Errorf("reading PCC's host.json: %w", value.JSONError(data, err))
	}
	if file.Host == "" {
		return "", nil, nil, errors.New(`PCC's host.json names no "host"`)
	}
	failed := func(message string) *engine.Snapshot {
		return &engine.Snapshot{Problems: []engine.Problem{{Message: message}}}
	}
	switch file.State {
	case "cancelled":
		return file.Host, nil, nil, errors.New("PCC stopped before it checked this host")
	case "error":
		const why = "The catalog does not compile with the change; PCC's host.json does not say why"
		return file.Host, &engine.Snapshot{}, failed(why), nil
	case "fail":
		both := failed("PCC could not compile either catalog, or could not compare them")
		return file.Host, both, both, nil
	case "noop":
		return file.Host, &engine.Snapshot{}, &engine.Snapshot{}, nil
	case "diff", "core_diff":
		if before, after, err = cmp.Or(file.Diff.Full, file.Diff.Main).snapshots(); err != nil {
			return "", nil, nil, fmt.Errorf("PCC's host.json for %s: %w", file.Host, err)
		}
		return file.Host, before, after, nil
	}
	return "", nil, nil, fmt.Errorf("PCC's host.json for %s has the unknown state %q", file.Host, file.State)
}

type parameterPair struct{ before, after map[string]*value.Value }

func (v *pccView) snapshots() (before, after *engine.Snapshot, err error) {
	if v == nil || len(v.Removed)+len(v.Added)+len(v.Diffs) == 0 {
		return nil, nil, errors.New(`its state says that the host changes, but its "diff" is empty`)
	}
	if max(v.Total, len(v.Removed)+len(v.Added)+len(v.Diffs)) > maxPCCResources {
		return nil, nil, fmt.Errorf("it counts more than the limit of %d resources", maxPCCResources)
	}
	pairs := map[string]*parameterPair{}
	skippable := maxSkippedLines
	for _, diff := range v.Diffs {
		pair := parseParameters(diff.Parameters)
		if diff.Content != nil || len(pair.before)+len(pair.after) == 0 {
			pair.before["content"], pair.after["content"] = parseContent(*cmp.Or(diff.Content, new("")), &skippable)
		}
		pairs[diff.Resource] = pair
	}
	for _, address := range slices.Concat(v.Removed, v.Added) {
		pairs[address] = cmp.Or(pairs[address], parseParameters(""))
	}
	for _, address := range v.Removed {
		pairs[address].after = nil
	}
	for _, address := range v.Added {
		pairs[address].before = nil
	}
	before, after = &engine.Snapshot{}, &engine.Snapshot{}
	for address, pair := range pairs {
		typ, _, _ := strings.Cut(address, "[")
		if pair.before != nil {
			before.Items = append(before.Items,
				engine.Item{Address: address, Role: catalog.RoleOf(typ), Value: value.NewMap(pair.before)})
		}
		if pair.after != nil {
			after.Items = append(after.Items,
				engine.Item{Address: address, Role: catalog.RoleOf(typ), Value: value.NewMap(pair.after)})
		}
	}
	// PCC only counts the unchanged resources.
	for len(before.Items) < v.Total {
		filler := engine.Item{Address: "(unchanged " + strconv.Itoa(len(before.Items)) + ")", Value: value.NewMap(nil)}
		before.Items, after.Items = append(before.Items, filler), append(after.Items, filler)
	}
	return before, after, nil
}

// parameterLine starts a parameter, whose value runs to the next one, over several lines if need be.
var parameterLine = regexp.MustCompile(`\n(?:@@\n)?([-+])    (\S+) +=> ?`)

func parseParameters(text string) *parameterPair {
	pair := &parameterPair{map[string]*value.Value{}, map[string]*value.Value{}}
	text = strings.TrimSuffix(text, "\n")
	starts := parameterLine.FindAllStringSubmatchIndex(text, -1)
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name, printed := text[start[4]:start[5]], text[start[1]:end]
		parsed := catalog.FromRichData(parsePrinted(printed))
		switch {
		case text[start[2]] == '-':
			pair.before[name] = parsed
		case value.Equal(pair.before[name], parsed): // such as 1 and "1"
			pair.after[name] = value.NewString("(the same text, of another type)")
		default:
			pair.after[name] = parsed
		}
	}
	return pair
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? `)

// parseContent rebuilds as much of two files as their unified diff shows.
func parseContent(diff string, skippable *int) (before, after *value.Value) {
	var old, changed strings.Builder
	lines, inHunk := 0, false
	for line := range strings.SplitSeq(diff, "\n") {
		if header := hunkHeader.FindStringSubmatch(line); header != nil {
			start, _ := strconv.Atoi(header[1])
			skipped := max(min(start-1-lines, max(*skippable, 1)), 0)
			old.WriteString(strings.Repeat("…\n", skipped))
			changed.WriteString(strings.Repeat("…\n", skipped))
			*skippable, lines, inHunk = *skippable-skipped, lines+skipped, true
			continue
		}
		if !inHunk || line == "" {
			continue
		}
		if line[0] == ' ' || line[0] == '-' {
			old.WriteString(line[1:] + "\n")
			lines++
		}
		if line[0] == ' ' || line[0] == '+' {
			changed.WriteString(line[1:] + "\n")
		}
	}
	if old.String() == changed.String() {
		return value.NewString("(not shown)"), value.NewString("(changed; PCC does not show how)")
	}
	return value.NewString(old.String()), value.NewString(changed.String())
}
