package markdown

import (
	"slices"
	"strings"

	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// A result of at most this many lines of diffs, in this many sections, is short, and is shown open.
const maxOpenLines, maxOpenSections = 50, 5

// A draft is sections written out, with what was left out of them.
type draft struct {
	text string
	// omitted counts the edits that do not show at all.
	omitted   int
	shortened bool
}

func (d *draft) add(other draft) {
	d.text, d.omitted, d.shortened = d.text+other.text, d.omitted+other.omitted, d.shortened || other.shortened
}

// sections writes the edits in as much detail as there is room for. If many are cut, a census comes first.
func (m *comment) sections(room int) {
	all := outline.Sections(m.report)
	for i, s := range all {
		all[i] = s.Abridged(m.report)
	}
	written := m.fit(all, room)
	if written.omitted > 0 || written.shortened && len(m.report.Edits) > outline.MaxListed {
		census := census(outline.Census(m.report), room/2)
		written = m.fit(all, room-len(census))
		written.text = census + written.text
	}
	m.out.WriteString(written.text)
	if written.omitted > 0 {
		m.leftOut = append(m.leftOut, "the diffs of "+words.Count(written.omitted, "edit"))
	}
	if written.shortened {
		m.leftOut = append(m.leftOut, "parts of the longer diffs")
	}
}

// fit tries ever less detail until all sections fit, and otherwise leaves the last ones out.
func (m *comment) fit(all []outline.Section, room int) (written draft) {
	short := m.isShort(all)
	var rest []outline.Section
	for _, level := range m.detailLevels {
		for written, rest = (draft{}), all; len(rest) > 0; rest = rest[1:] {
			open := short && rest[0].Weight != outline.Minor
			block := m.section(rest[0], level[rest[0].Weight], open)
			// A section too large for the whole comment must not push out all the others.
			for _, smaller := range m.detailLevels[2:] {
				if len(block.text) > room/2 && len(all) > 1 || len(block.text) > room {
					block = m.section(rest[0], smaller[outline.Ordinary], open)
				}
			}
			if len(written.text)+len(block.text) > room {
				break
			}
			written.add(block)
		}
		if len(rest) == 0 {
			break
		}
	}
	for _, s := range rest {
		written.omitted += len(s.Edits) + len(s.PassThrough)
	}
	return written
}

func (m *comment) isShort(all []outline.Section) bool {
	const wide = 120
	size := 0
	for i, s := range all {
		if s.Weight == outline.Minor {
			break
		}
		detail := outline.Detail{Edits: maxOpenLines, LinesPerEdit: maxOpenLines, LineLength: maxOpenLines * wide}
		lines, cut := outline.Variant{Targets: s.Targets, Edits: s.Edits}.Lines(m.report, detail)
		for _, line := range lines {
			size += 1 + len(line.Text)/wide
		}
		if cut || size > maxOpenLines || i == maxOpenSections {
			return false
		}
	}
	return true
}

func (m *comment) section(s outline.Section, d outline.Detail, open bool) draft {
	var body draft
	if s.Remark != "" {
		body.text = sentence(s.Remark) + "\n\n"
	}
	// Causes are said once, unless the variants differ in them.
	variants, causes := s.Variants, s.Causes
	ownCauses := len(variants) == 1 || slices.ContainsFunc(causes, outline.IsPartial)
	if m.titleHasAll(s) {
		ownCauses = false
	} else if !ownCauses && len(causes) > 0 {
		body.text += "Caused by " + m.causes(causes, maxCauses) + "\n\n"
	}
	left := d.Edits
	for i, v := range variants {
		share := d
		share.Edits = max(left/(len(variants)-i), 1)
		left -= min(share.Edits, len(v.Edits))
		body.text += m.variantLead(s, v, ownCauses, min(d.Edits, 8))
		body.add(m.diff(v, share))
	}
	if len(s.PassThrough) > 0 {
		passing := m.diff(s.PassThroughVariant(), d)
		passing.text = m.fold(s.PassThroughTitle(), strings.TrimSuffix(passing.text, "\n"), false)
		if m.collapses { // or it would read as a section of its own
			passing.text = "<blockquote>\n" + passing.text + "</blockquote>\n"
		}
		body.add(passing)
	}
	body.text = m.entitled(s, strings.TrimRight(body.text, "\n")+"\n", open) + "\n"
	return body
}

// entitled puts a section's text below its title. A title that hides the text also has the gist.
func (m *comment) entitled(s outline.Section, text string, open bool) string {
	if !m.collapses {
		return m.fold(s.Title, text, open)
	}
	title := s.Title
	if gist := s.Gist(); gist != "" && !open {
		title = strings.Replace(title, s.Heading, s.Heading+" (`"+outline.WithoutTicks(gist)+"`)", 1)
	}
	if !m.titleHasAll(s) {
		return details(title, text, open)
	}
	cause := s.Causes[0].Cause
	place := htmlLink(htmlSentence(outline.CauseText(cause)), outline.CauseURL(m.report.Change, cause))
	return detailsOf(htmlSentence(strings.TrimSuffix(title, outline.CauseText(cause)))+" "+place, text, open)
}

// titleHasAll reports whether naming the causes again would add nothing. A title that collapses can hold the link.
func (m *comment) titleHasAll(s outline.Section) bool {
	if len(s.Causes) != 1 || outline.IsPartial(s.Causes[0]) {
		return false
	}
	cause := s.Causes[0].Cause
	return strings.HasSuffix(s.Title, outline.CauseText(cause)) &&
		(m.collapses || outline.CauseURL(m.report.Change, cause) == "")
}

// variantLead says where some edits apply, if the title does not, and why.
func (m *comment) variantLead(s outline.Section, v outline.Variant, withCauses bool, names int) string {
	var parts []string
	if where := s.Where(m.report, v, names); where != "" {
		parts = append(parts, "On "+sentence(where))
	}
	if withCauses && len(v.Causes) > 0 {
		parts = append(parts, "Caused by "+m.causes(v.Causes, maxCauses))
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, " · ") + "\n\n"
}

func (m *comment) diff(v outline.Variant, d outline.Detail) draft {
	lines, cut := v.Lines(m.report, d)
	return draft{text: diffFence(lines) + "\n", omitted: max(len(v.Edits)-d.Edits, 0), shortened: cut}
}
