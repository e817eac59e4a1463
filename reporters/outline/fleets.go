package outline

import "fleetdiff/diffing/report"

// A FleetRow says what a change to a library does to one fleet that uses it.
type FleetRow struct {
	Name string
	Pass bool
	// Gate is "passes" or "blocks", Effect the fleet's own headline, and Arrives completes "it arrives …".
	Gate, Effect, Arrives string
}

// FleetRows returns a row for each fleet, or nothing if the change is not to a library.
func FleetRows(result *report.Report) []FleetRow {
	var rows []FleetRow
	for _, fleet := range result.Fleets {
		own := *result
		own.Targets, own.Errors = Pick(result, func(t report.Target) bool { return t.Fleet == fleet.Name }), nil
		row := FleetRow{Name: fleet.Name, Pass: fleet.Pass, Gate: "blocks"}
		row.Effect, row.Arrives = Headline(&own), arrival(fleet)
		if fleet.Pass {
			row.Gate = "passes"
		}
		if len(own.Targets) == 0 {
			row.Effect, row.Arrives = "not checked", ""
		}
		rows = append(rows, row)
	}
	return rows
}

func arrival(fleet report.Fleet) string {
	const commitLength = 40
	pin := fleet.Pin
	if len(pin) >= commitLength {
		pin = shortCommit(pin)
	}
	switch {
	case pin == "":
		return "with this merge"
	case fleet.PinDiffers:
		return "only with its bump, which brings more: it pins an older commit, `" + pin + "`"
	}
	return "only with its bump"
}

func shortCommit(id string) string { return id[:min(7, len(id))] }

// Sentence is the row for where there are no tables.
func (r FleetRow) Sentence() string {
	sentence := "`" + r.Name + "` " + r.Gate + ": " + r.Effect + "."
	if r.Arrives != "" {
		sentence += " That arrives " + r.Arrives + "."
	}
	return sentence
}

// CompanionLead introduces the Companions.
const CompanionLead = "Judged together with"

// A Companion is a change in another repository whose effect the report shows too.
type Companion struct {
	// Remark, if set, follows the name.
	Name, URL, Remark string
}

// Companions returns the dependencies that were merged in along with the change.
func Companions(result *report.Report) []Companion {
	var companions []Companion
	for _, dependency := range result.Dependencies {
		if !dependency.Mounted {
			continue
		}
		companion := Companion{Name: dependency.Name}
		if IsWebURL(dependency.URL) {
			companion.URL = dependency.URL
		}
		if dependency.State == report.DependencyTogether {
			companion.Remark = "(submitted with this change)"
		}
		companions = append(companions, companion)
	}
	return companions
}
