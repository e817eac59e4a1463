package pcc

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/align"
	"fleetdiff/internal/value"
)

const contextLines = 3

type resourceDiff struct {
	Resource   string  `json:"resource"`
	Content    *string `json:"content,omitempty"`
	Parameters string  `json:"parameters,omitempty"`
}

// newResourceDiff compares a resource as the Puppet catalog compiler does; an absent one has no parameters.
func newResourceDiff(pair report.ItemPair) (diff resourceDiff, differs bool) {
	empty, noContent := value.NewMap(nil), value.NewString("")
	before, after := cmp.Or(pair.Before, empty), cmp.Or(pair.After, empty)
	diff = resourceDiff{Resource: pair.Address, Parameters: parametersDiff(pair.Address, before, after)}
	old, changed := cmp.Or(before.Get("content"), noContent), cmp.Or(after.Get("content"), noContent)
	if value.PythonEqual(old, changed) {
		return diff, diff.Parameters != ""
	}
	typ, title, _ := strings.Cut(strings.TrimSuffix(pair.Address, "]"), "[")
	if typ == "File" || typ == "Concat_fragment" {
		diff.Content = new(unifiedDiff(title, contentLines(old), contentLines(changed)))
	}
	return diff, true
}

func parametersDiff(address string, before, after *value.Value) string {
	var names []string
	var pairs []value.Pair
	width := 0
	for name, pair := range value.Zip(before, after) {
		// Names in brackets are fleetdiff's own additions.
		if name != "content" && !strings.HasPrefix(name, "(") && !value.PythonEqual(pair.Before, pair.After) {
			names = append(names, name)
			pairs = append(pairs, pair)
			width = max(width, len(name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	var removed, added, changed strings.Builder
	for i, name := range names {
		line := func(sign string, v *value.Value) string {
			return fmt.Sprintf("%s    %-*s => %s\n", sign, width, name, valueText(v))
		}
		switch old, current := pairs[i].Before, pairs[i].After; {
		case current == nil:
			removed.WriteString(line("-", old))
		case old == nil:
			added.WriteString(line("+", current))
		default:
			changed.WriteString("@@\n" + line("-", old) + line("+", current))
		}
	}
	return fmt.Sprintf("--- %s.orig\n+++ %s\n\n%s%s%s", address, address, &removed, &added, &changed)
}

func valueText(v *value.Value) string {
	if v.Is(value.Binary) {
		return base64.StdEncoding.EncodeToString([]byte(v.Text))
	}
	return v.PythonText()
}

func contentLines(content *value.Value) []string {
	switch {
	case content.Is(value.Binary):
		return []string{"Puppet::Pops::Types::PBinaryType::Binary", valueText(content)}
	case valueText(content) == "":
		return nil
	}
	return strings.Split(strings.TrimSuffix(valueText(content), "\n"), "\n")
}

func unifiedDiff(title string, before, after []string) string {
	hunks := align.Hunks(before, after)
	if len(hunks) == 0 {
		return ""
	}
	lines := []string{"--- " + title + ".orig", "+++ " + title}
	add := func(sign string, texts []string) {
		for _, text := range texts {
			lines = append(lines, sign+text)
		}
	}
	for len(hunks) > 0 {
		count := 1
		for count < len(hunks) && hunks[count].Start-hunks[count-1].End <= 2*contextLines {
			count++
		}
		first, last := hunks[0], hunks[count-1]
		lead, trail := min(contextLines, first.Start), min(contextLines, len(before)-last.End)
		lines = append(lines, fmt.Sprintf("@@ -%s +%s @@",
			unifiedRange(first.Start-lead, last.End+trail), unifiedRange(first.ReplStart-lead, last.ReplEnd+trail)))
		at := first.Start - lead
		for _, hunk := range hunks[:count] {
			add(" ", before[at:hunk.Start])
			add("-", before[hunk.Start:hunk.End])
			add("+", after[hunk.ReplStart:hunk.ReplEnd])
			at = hunk.End
		}
		add(" ", before[at:at+trail])
		hunks = hunks[count:]
	}
	return strings.Join(lines, "\n")
}

func unifiedRange(start, end int) string {
	switch end - start {
	case 0:
		return strconv.Itoa(start) + ",0"
	case 1:
		return strconv.Itoa(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}
