package terraform

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
)

// A textPlan reads what plan prints. Nothing in it depends on indentation, which pastes lose.
type textPlan struct {
	lines []string
	next  int
	items []engine.Item
	// loose holds the lines outside any resource, where errors and JSON are looked for.
	loose []string
	// totals sums the summary lines, by verb; it is nil if there is none.
	totals map[string]int

	clean, failed, partial, hasOutputs, cut bool
	// concealed is set if the resource being read has a hidden value that changes.
	concealed bool
	refreshed []string
}

var (
	totalsLine = regexp.MustCompile(`^Plan: \d+ to `)
	totalsPart = regexp.MustCompile(`(\d{1,9}) to (add|change|destroy|import)`)
	jsonStart  = regexp.MustCompile(`\{\s*"format_version"\s*:`)
)

func readTextPlan(text string) (*engine.Snapshot, error) {
	p := &textPlan{lines: planLines(text)}
	for p.next < len(p.lines) {
		read := len(p.items)
		p.concealed = false
		if !p.readResource() && !p.readLegacyResource() {
			p.readLoose()
		}
		for _, item := range p.items[read:] {
			item.Planned.Concealed = p.concealed
		}
	}
	if rest := strings.Join(p.loose, "\n"); strings.Contains(rest, `"format_version"`) {
		if at := jsonStart.FindStringIndex(rest); at != nil {
			return readLoggedJSON([]byte(rest[at[0]:]))
		}
	}
	problems := readDiagnostics(p.loose, "")
	if len(problems) == 0 && p.failed {
		problems = []engine.Problem{{Message: problemErrored}}
	}
	for i, problem := range problems {
		// The text does not say where in the repository the plan ran.
		if problem.File != "" {
			problems[i] = engine.Problem{Message: fmt.Sprintf("%s (`%s:%d`)", problem.Message, problem.File, problem.Line)}
		}
	}
	if len(problems) == 0 && len(p.items) == 0 && p.totals == nil && !p.clean {
		return nil, errors.New("this is not a plan: it has no resource changes, no `Plan:` line and no `No changes.` line")
	}
	snapshot := &engine.Snapshot{Problems: problems}
	if len(problems) == 0 {
		snapshot.Notes = p.checkTotals()
	}
	snapshot.Items = withoutRepeats(append(p.items, p.idleObjects()...))
	distinguish(snapshot.Items)
	return snapshot, nil
}

func (p *textPlan) readLoose() {
	raw := p.lines[p.next]
	line := strings.TrimSpace(raw)
	p.next++
	p.loose = append(p.loose, raw)
	switch {
	case totalsLine.MatchString(line):
		if p.totals == nil {
			p.totals = map[string]int{}
		}
		for _, part := range totalsPart.FindAllStringSubmatch(line, -1) {
			count, _ := strconv.Atoi(part[1]) // the pattern allows only a few digits
			p.totals[part[2]] += count
		}
	case strings.HasPrefix(line, "No changes."):
		p.clean = true
	case strings.HasPrefix(line, "Planning failed.") || strings.HasSuffix(line, "but then encountered a problem:") ||
		strings.HasPrefix(line, "Error refreshing state") || strings.HasPrefix(line, "Error running plan"):
		p.failed = true
	case strings.Contains(line, "Warning: Resource targeting is in effect"):
		p.partial = true
	case strings.Contains(line, refreshing):
		address, _, _ := strings.Cut(line, refreshing)
		p.refreshed = append(p.refreshed, address)
	case line == "Changes to Outputs:":
		p.hasOutputs = true
		p.readOutputs()
	}
}

const refreshing = ": Refreshing state... [id="

// idleObjects returns the objects that were refreshed and do not change, so that a share is of all objects.
func (p *textPlan) idleObjects() (idle []engine.Item) {
	listed := map[string]bool{}
	for _, item := range p.items {
		if item.Planned.Subject != engine.DriftedObject {
			listed[item.Address], listed[item.Planned.MovedFrom] = true, true
		}
	}
	for _, address := range p.refreshed {
		if names := addressNames(address); !listed[address] && len(names)%2 == 0 && !strings.Contains(address, " (") { // a data source has one more name
			listed[address], idle = true, append(idle, engine.Item{Address: address, Planned: &engine.Planned{}})
		}
	}
	return idle
}

// checkTotals compares what was read with what the plan says that it holds.
func (p *textPlan) checkTotals() (notes []string) {
	read := map[string]int{}
	for _, item := range p.items {
		if planned := item.Planned; planned.Subject == engine.Object {
			count := func(verb string, applies bool) {
				if applies {
					read[verb]++
				}
			}
			count("import", planned.Imported)
			count("add", planned.Action == report.Create || planned.Action == report.Replace)
			count("change", planned.Action == report.Update)
			count("destroy", planned.Action == report.Delete || planned.Action == report.Replace && planned.Order != engine.KeepOld)
		}
	}
	maps.DeleteFunc(p.totals, func(_ string, count int) bool { return count == 0 })
	switch {
	case p.totals == nil && (len(read) > 0 || !p.clean && !p.hasOutputs):
		notes = append(notes, "The text is only an excerpt of a plan: it has no `Plan:` line, so there may be more changes than these.")
	case !maps.Equal(read, p.totals):
		notes = append(notes, fmt.Sprintf("The plan's totals disagree with what was read: it says %s, but the text lists %s.", wordTotals(p.totals), wordTotals(read)))
	case p.cut:
		notes = append(notes, "The text is only an excerpt of a plan: some resources are cut short.")
	}
	if missing := p.totals["destroy"] - read["destroy"]; missing > 0 {
		p.items = append(p.items, engine.Item{Address: fmt.Sprintf("(%d that the text does not list)", missing),
			Planned: &engine.Planned{Subject: engine.UnreadObjects, Action: report.Delete,
				Remarks: []string{"The plan's totals destroy more than its text shows. Hand over the whole plan."}}})
	}
	if p.partial {
		notes = append(notes, notePartial)
	}
	return notes
}

func wordTotals(totals map[string]int) string {
	text := fmt.Sprintf("%d to add, %d to change and %d to destroy", totals["add"], totals["change"], totals["destroy"])
	if totals["import"] > 0 {
		return fmt.Sprintf("%d to import, %s", totals["import"], text)
	}
	return text
}

// withoutRepeats serves logs that print one plan twice, as plan followed by show does.
func withoutRepeats(items []engine.Item) []engine.Item {
	last := map[string]engine.Item{}
	return slices.DeleteFunc(items, func(item engine.Item) bool {
		key := strconv.Itoa(int(item.Planned.Subject)) + item.Address
		earlier, repeated := last[key]
		last[key] = item
		return repeated && earlier.Planned.Action == item.Planned.Action &&
			value.Equal(earlier.Value, item.Value) && value.Equal(earlier.Planned.Prior, item.Planned.Prior)
	})
}

// hidden returns stand-ins for a value that the text conceals. They differ if the value changes.
func (p *textPlan) hidden(changes bool) (before, after *value.Value) {
	before = value.NewSensitive(value.NewBinary("\x00"))
	if !changes {
		return before, before
	}
	p.concealed = true
	return before, value.NewSensitive(value.NewBinary("\x01"))
}

// quotedText reads the string at the start of text. One that was cut short runs to the end.
func quotedText(text string) (content, rest string) {
	end := 1
	for end < len(text) && text[end] != '"' {
		if text[end] == '\\' {
			end++
		}
		end++
	}
	content, rest = text[1:min(end, len(text))], text[min(end+1, len(text)):]
	if unquoted, err := strconv.Unquote(`"` + content + `"`); err == nil {
		content = unquoted
	}
	return strings.ToValidUTF8(content, "\uFFFD"), rest
}
