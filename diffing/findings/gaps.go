package findings

import (
	"fmt"
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// A Gap is one of an engine's that the change may act through.
type Gap struct {
	engine.Gap
	Engine  string
	Targets []string
	// Files are the changed files that lead into it.
	Files []string
	// Placeholder is set for the gap of a target that is listed only if the gap counts.
	Placeholder bool
}

// AddGaps keeps gaps for ApplyGaps.
func (c *Collector) AddGaps(gaps []Gap) {
	for _, gap := range gaps {
		gap.Targets = slices.Clone(gap.Targets)
		identity := fmt.Sprintf("%s\x00%t%#v", gap.Engine, gap.Placeholder, gap.Gap)
		gather(c.gaps, identity, &gap, func(group, other *Gap) {
			group.Targets = append(group.Targets, other.Targets...)
		})
	}
}

// ApplyGaps makes targets unchecked. It comes last, since only the whole run tells which files nobody read.
// A target that blocks anyway, or goes away, keeps its state. What was seen of the others stays in the report.
func (c *Collector) ApplyGaps() {
	if len(c.gaps) == 0 {
		return
	}
	index := make(map[[2]string]int, len(c.targets))
	for i, target := range c.targets {
		index[[2]string{target.Engine, target.Name}] = i
	}
	for _, gap := range inOrder(c.gaps) {
		files := slices.DeleteFunc(slices.Clone(gap.Files), func(file string) bool {
			return gap.Through.Maybe && c.read[file]
		})
		if len(files) == 0 {
			continue
		}
		message := "The change edits " + words.Names(files, 3) + ". " + gap.Message
		if gap.Harmless {
			c.addNote(report.Note{Text: message, Targets: gap.Targets})
			continue
		}
		for _, name := range gap.Targets {
			key := [2]string{gap.Engine, name}
			if _, listed := index[key]; !listed && gap.Placeholder {
				index[key], c.targets = len(c.targets), append(c.targets, report.Target{Name: name, Engine: gap.Engine})
			} else if !listed {
				continue
			}
			target := &c.targets[index[key]]
			if target.State == report.Broken || target.State == report.Removed {
				continue
			}
			if !target.Touched {
				target.Touched, target.Reason = true, "it may depend on "+words.Names(files, 1)+", which changed"
			}
			if target.State != report.Failing {
				target.State = report.Unchecked
				c.AddFailure(report.Failure{Engine: gap.Engine, State: report.Unchecked, Targets: []string{name},
					Message: message})
			}
		}
	}
}
