package html

import (
	"fmt"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// pageData is what the page's script knows of the targets, by their position on the map.
type pageData struct {
	Noun         string   `json:"noun"`
	ChangedLabel string   `json:"changedLabel"`
	Names        []string `json:"names"`
	// These three vary apart from each other, so each has far fewer values than their combination would.
	Sorts      column[targetSort]      `json:"sorts"`
	Outcomes   column[targetOutcome]   `json:"outcomes"`
	Selections column[targetSelection] `json:"selections"`
	// Sets list positions as runs: a start, a length, the next start and so on.
	Sets [][]int `json:"sets"`
}

// A column has each distinct value once, and in Of the index of each target's.
type column[T any] struct {
	Values []T   `json:"values"`
	Of     []int `json:"of"`

	index map[string]int
}

func (c *column[T]) add(value T) {
	if c.index == nil {
		c.index = map[string]int{}
	}
	key := fmt.Sprintf("%#v", value)
	if _, seen := c.index[key]; !seen {
		c.index[key], c.Values = len(c.Values), append(c.Values, value)
	}
	c.Of = append(c.Of, c.index[key])
}

type targetSort struct {
	Engine string `json:"engine"`
	Noun   string `json:"noun"`
	Kind   string `json:"kind"`
	Fleet  string `json:"fleet"`
}

func sortOf(result *report.Report, target report.Target) targetSort {
	noun := result.Engine(target.Engine).Noun
	return targetSort{target.Engine, noun, words.Printable(target.Kind), words.Printable(target.Fleet)}
}

type targetOutcome struct {
	State     report.State `json:"state"`
	StateWord string       `json:"stateWord"`
	Rank      int          `json:"rank"`
	Cell      string       `json:"cell"`
	Percent   float64      `json:"percent"`
	Share     string       `json:"share"`
	Detail    string       `json:"detail"`
}

func outcomeOf(result *report.Report, target report.Target, destroys bool) targetOutcome {
	o := targetOutcome{State: target.State, StateWord: outline.StateWord(result, target.State),
		Rank: targetRank(target, destroys), Cell: string(target.State), Percent: target.Percent}
	if level := fillLevel(target); level > 0 {
		o.Cell += fmt.Sprint(" level", level)
	}
	if destroys {
		o.Cell += " destroys"
	}
	var details []string
	// Of a target that does not render on both sides, nobody knows how much changes.
	compared := target.State == report.Unchanged && target.Evaluated && target.Total > 0
	if target.State == report.Changed || target.Changed > 0 || compared {
		row := outline.NewRow(result, []report.Target{target})
		details = append(details, row.Detail)
		if target.State == report.Changed {
			o.Share = row.Share
		}
	}
	if target.Pending > 0 {
		details = append(details, words.Count(target.Pending, "pending action")+" left alone")
	}
	o.Detail = strings.Join(details, "; ")
	return o
}

type targetSelection struct {
	// Selected and Reason complete "selected because …" or "left out because …".
	Selected bool     `json:"selected"`
	Reason   []string `json:"reason"`
	// Through are the targets that the change reaches this one by.
	Through []string `json:"through"`
}

func selectionOf(target report.Target) targetSelection {
	through := make([]string, len(target.Through))
	for i, name := range target.Through {
		through[i] = words.Printable(name)
	}
	return targetSelection{target.Evaluated, sentenceParts(target.Reason), through}
}
