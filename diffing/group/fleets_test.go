package group

import (
	"fmt"
	"testing"

	"fleetdiff/diffing/report"
)

// twoFleets joins two fleets that both have the hosts lb and web, and whatever fill adds.
func twoFleets(fill func(*report.Report)) *report.Report {
	var reports []*report.Report
	for _, name := range []string{"ams", "nyc"} {
		one := &report.Report{Fleets: []report.Fleet{{Name: name}}}
		one.Targets = []report.Target{{Name: "lb"}, {Name: "web"}}
		fill(one)
		reports = append(reports, one)
	}
	return Fleets(reports)
}

func TestANoteStaysRoutineAmongFleets(t *testing.T) {
	all := twoFleets(func(r *report.Report) {
		r.Notes = []report.Note{{Text: "Always.", Routine: true}, {Text: "Now."}}
	})
	if got := fmt.Sprint(all.Notes); got != "[{Now. [] false} {Always. [] true}]" {
		t.Errorf("got %s", got)
	}
}

func TestWhatComesThroughANamesakeNamesItsFleet(t *testing.T) {
	all := twoFleets(func(r *report.Report) {
		r.Edits = []report.Edit{{Targets: []string{"lb"}, Through: []string{"web"}}}
		r.Failures = []report.Failure{{Targets: []string{"lb"}, Through: []string{"web"}}}
	})
	if got := fmt.Sprint(all.Edits[0].Through, all.Failures[1].Through); got != "[web@ams] [web@nyc]" {
		t.Errorf("got %s", got)
	}
}
