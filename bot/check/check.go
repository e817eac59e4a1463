// Package check tests a set-up and says what to mend. It changes nothing on a forge.
package check

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/words"
)

// A Checker prints its findings as it makes them, and counts them.
type Checker struct {
	Out io.Writer
	// Engines find out which tools a repository needs.
	Engines []engine.Finder

	started       bool
	bad, doubtful int
}

// Section starts the findings about one thing.
func (c *Checker) Section(title string) {
	if c.started {
		c.printf("\n")
	}
	c.started = true
	c.printf("%s\n", words.Printable(title))
}

var marks = map[forge.Health]string{forge.Good: "ok", forge.Doubtful: "warn", forge.Bad: "FAIL"}

// Add prints findings.
func (c *Checker) Add(findings ...forge.Finding) {
	for _, finding := range findings {
		c.printf("  %-4s  %s\n", marks[finding.Health], indented(finding.Text))
		if finding.Mend != "" {
			c.printf("        mend: %s\n", indented(finding.Mend))
		}
		switch finding.Health {
		case forge.Bad:
			c.bad++
		case forge.Doubtful:
			c.doubtful++
		case forge.Good:
		}
	}
}

func indented(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = words.Printable(line)
	}
	return strings.Join(lines, "\n          ")
}

func (c *Checker) printf(format string, args ...any) { _, _ = fmt.Fprintf(c.Out, format, args...) }

// Finish prints the count, and reports whether nothing must be mended.
func (c *Checker) Finish() bool {
	summary := "Nothing must be mended"
	if c.bad > 0 {
		summary = words.Count(c.bad, "thing") + " must be mended"
	}
	if c.doubtful > 0 {
		summary += "; " + words.Count(c.doubtful, "warning")
	}
	c.printf("\n%s.\n", summary)
	return c.bad == 0
}

// Outcome is good with text, or bad with the error, which says what to mend.
func Outcome(text string, err error) forge.Finding {
	if err != nil {
		return forge.Found(forge.Bad, "%v", err)
	}
	return forge.Found(forge.Good, "%s", text)
}

// answerGate says whether the findings add up to a gate that holds.
func (c *Checker) answerGate(findings []forge.Finding) {
	answer := "Yes."
	worst := slices.MaxFunc(append(findings, forge.Finding{Gate: true}), func(a, b forge.Finding) int {
		return weight(a) - weight(b)
	})
	if worst.Gate && worst.Health != forge.Good {
		text, _, _ := strings.Cut(worst.Text, "\n")
		leads := map[forge.Health]string{forge.Doubtful: "Not for certain", forge.Bad: "No"}
		answer = leads[worst.Health] + ": " + words.Printable(text) + "."
	}
	c.printf("  Would a failed run block a merge? %s\n", answer)
}

func weight(finding forge.Finding) int {
	if !finding.Gate {
		return -1
	}
	return int(finding.Health)
}
