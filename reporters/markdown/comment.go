// Package markdown writes a report as a comment for GitLab or a message for Gerrit.
//
// Both stay within a budget of bytes and say what they left out. Text that came
// from a repository never acts as markup, a mention or a quick action.
package markdown

import (
	"fmt"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// Options are what a comment says beyond its report. The zero value is fine.
type Options struct {
	// ReportURL links to the full report.
	ReportURL string
	// Commands says that a bot is listening, so the comment may tell of its commands.
	Commands bool
	// Since is a sentence from reporters.Since.
	Since string
	// Budget is the most bytes to write; each format has a default.
	Budget int
}

// leftOutNoticeBytes of the budget are reserved for the sentence that says what was left out.
const leftOutNoticeBytes = 400

// A detailLevel is how much is written of dangerous, ordinary and minor sections, indexed by their weight.
type detailLevel [3]outline.Detail

// A dialect is how one forge's Markdown differs from another's.
type dialect struct {
	warningMark string
	noteMark    string
	// fold sets a block apart under a title. If the forge collapses it, it does so unless open is set.
	fold      func(title, body string, open bool) string
	collapses bool
	fleets    func([]outline.FleetRow) string
	// detailLevels are tried in turn, until all sections fit.
	detailLevels []detailLevel
}

// A comment is one that is being written.
type comment struct {
	dialect
	report  *report.Report
	options Options
	budget  int
	out     strings.Builder
	leftOut []string
}

// add writes a block if it fits, and otherwise remembers what it was.
func (m *comment) add(block, what string) bool {
	if m.out.Len()+len(block)+1 <= m.budget {
		m.out.WriteString(block + "\n")
		return true
	}
	if what != "" {
		m.leftOut = append(m.leftOut, what)
	}
	return false
}

func (m *comment) reasons() {
	verdict := m.report.Verdict
	lead := "**" + sentence(outline.VerdictLead(verdict)) + ":**"
	if len(verdict.Reasons) == 1 {
		m.add(lead+" "+sentence(verdict.Reasons[0])+"\n", "the reason")
	} else if len(verdict.Reasons) > 1 {
		limit := outline.MaxListed
		for limit > 1 && len(bullets(verdict.Reasons, limit, "reason")) > m.budget/3 {
			limit--
		}
		m.add(lead+"\n"+bullets(verdict.Reasons, limit, "reason"), "the reasons")
	}
}

func (m *comment) companions() {
	var links []string
	for _, companion := range outline.Companions(m.report) {
		name := link(sentence("`"+companion.Name+"`"), companion.URL)
		links = append(links, strings.TrimSpace(name+" "+sentence(companion.Remark)))
	}
	if len(links) > 0 {
		m.add("**"+outline.CompanionLead+"** "+strings.Join(links, ", ")+"\n", "the changes that it was judged with")
	}
}

func bullets(sentences []string, limit int, noun string) string {
	var out strings.Builder
	for _, text := range sentences[:min(len(sentences), limit)] {
		out.WriteString("- " + sentence(text) + "\n")
	}
	if rest := len(sentences) - limit; rest > 0 {
		out.WriteString("- and " + words.Count(rest, "more "+noun) + "\n")
	}
	return out.String()
}

// list writes a paragraph for each sentence, and leaves most of the room to the failures and edits that follow.
func (m *comment) list(icon string, sentences []string, noun string) {
	end := m.out.Len() + m.budget/6
	for i, text := range sentences {
		if i == outline.MaxListed || m.out.Len() > end || !m.add(icon+sentence(text)+"\n", "") {
			m.leftOut = append(m.leftOut, words.Count(len(sentences)-i, noun))
			return
		}
	}
}

// lead writes all that comes between the verdict and the edits: what is dangerous, and what was not seen.
func (m *comment) lead() {
	m.reasons()
	m.companions()
	if edits := outline.Dangers(m.report); len(edits) > 0 {
		list := dangerList(edits, 3*outline.MaxListed, m.budget/4)
		m.add(outline.DangerLead(m.report)+"\n"+list, "the list of what is destroyed")
	}
	m.effects()
	if order := outline.ApplyOrder(m.report); order != "" {
		m.add("**"+outline.OrderLead+":** "+sentence(order)+".\n", "the order in which to apply")
	}
	if rows := outline.FleetRows(m.report); len(rows) > 0 {
		m.add(m.fleets(rows), "the list of fleets")
	}
	m.list(m.warningMark, m.report.Verdict.Warnings, "warning")
	if edits := outline.PendingDangers(m.report); len(edits) > 0 {
		list := dangerList(edits, outline.MaxListed/2, m.budget/8)
		m.add(outline.PendingLead+"\n"+list, "the list of what is pending")
	}
	notes, _ := outline.Notes(m.report)
	m.list(m.noteMark, notes, "note")
	m.failures()
	if m.options.Since != "" {
		m.add(sentence(m.options.Since)+"\n", "")
	}
}

// body writes the edits, and then the shares, for which it keeps room if they are short.
func (m *comment) body(shares string) {
	reserved := 0
	if len(shares) <= (m.budget-m.out.Len())/4 {
		reserved = len(shares) + 1
	}
	m.sections(m.budget - m.out.Len() - reserved)
	if shares != "" {
		m.add(shares, "the share of each "+m.report.Noun(m.report.Targets))
	}
	if _, notes := outline.Notes(m.report); len(notes) > 0 {
		block := m.fold(outline.RoutineTitle(len(notes)), bullets(notes, outline.MaxListed, "note"), false)
		m.add(block, outline.RoutineTitle(len(notes)))
	}
}

// effects says what restarts or goes, with the causes if there is room for them.
func (m *comment) effects() {
	list := m.effectList(outline.EffectLines(m.report, outline.MaxListed, outline.MaxListed))
	for _, names := range []int{outline.MaxListed, 1} {
		if len(list) > m.budget/4 {
			list = m.effectList(outline.EffectLines(m.report, 0, names))
		}
	}
	if list != "" {
		m.add(list+"\n", "what restarts")
	}
}

// effectList breaks lines, since a list would run on from that of the reasons above it.
func (m *comment) effectList(lines []outline.EffectLine) string {
	var texts []string
	for _, line := range lines {
		text := "**" + sentence(line.Verb) + "** " + sentence(line.Text)
		if len(line.Causes) > 0 {
			text += " · " + m.causes(line.Causes, 2)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "  \n")
}

func dangerList(edits []report.Edit, limit, room int) string {
	var list strings.Builder
	for i, edit := range outline.WithHintsOnce(edits) {
		if i == limit || list.Len() > room {
			return list.String() + "- and more, for " + outline.CountEdits(edits[i:]) + "\n"
		}
		action := sentence(outline.Capitalised(string(edit.Action)))
		list.WriteString("- **" + action + "** " + sentence(outline.DangerLine(edit)) + "\n")
	}
	return list.String()
}

const maxCauses = 6

// causes links to each line, and names a file once.
func (m *comment) causes(causes report.Reach, limit int) string {
	var links []string
	for i, part := range causes[:min(len(causes), limit)] {
		shown := part.Cause
		if i > 0 && causes[i-1].Cause.File == shown.File && shown.Line > 0 {
			shown.File = ""
		}
		text := link(sentence(outline.CauseText(shown)), outline.CauseURL(m.report.Change, part.Cause))
		links = append(links, strings.TrimSpace(text+" "+sentence(outline.ReachText(part))))
	}
	if len(causes) > limit {
		return strings.Join(links, ", ") + " and " + words.Number(len(causes)-limit) + " more"
	}
	return strings.Join(links, ", ")
}

func (m *comment) leftOutNotice(icon string) {
	if len(m.leftOut) > 0 {
		list := outline.Clip(strings.Join(m.leftOut, "; "), leftOutNoticeBytes-120)
		fmt.Fprintf(&m.out, "%sLeft out to keep this short: %s. The full report has everything.\n\n", icon, list)
	}
}

func (m *comment) footer() string {
	var facts []string
	for _, fact := range outline.FooterFacts(m.report) {
		facts = append(facts, sentence(outline.Clip(fact, 200)))
	}
	if outline.IsWebURL(m.options.ReportURL) {
		facts = append(facts, link("full report", m.options.ReportURL))
	}
	if m.options.Commands {
		facts = append(facts, outline.CommandHint(m.report))
	}
	if len(facts) == 0 {
		return ""
	}
	return strings.Join(facts, " · ") + "\n"
}
