package markdown

import (
	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

func (m *comment) sections() {
	all := outline.Sections(m.report)
	room := m.budget - m.out.Len()
	var blocks []string
	shortened := false
	for _, step := range m.detailLevels {
		blocks, shortened = blocks[:0], false
		size := 0
		for _, s := range all {
			block, cut := m.section(s, step[s.Weight])
			// A section too large for the whole comment must not push out all the others.
			for _, smaller := range m.detailLevels[2:] {
				if len(block) > room/2 && len(all) > 1 || len(block) > room {
					block, cut = m.section(s, smaller[outline.Ordinary])
				}
			}
			size += len(block) + 1
			if size > room {
				break
			}
			blocks, shortened = append(blocks, block), shortened || cut
		}
		if len(blocks) == len(all) {
			break
		}
	}
	for _, block := range blocks {
		m.add(block, "")
	}
	var dropped []report.Edit
	for _, s := range all[len(blocks):] {
		dropped = append(append(dropped, s.Edits...), s.PassThrough...)
	}
	if len(dropped) > 0 {
		m.leftOut = append(m.leftOut, "the diffs of "+words.Count(len(dropped), "edit"))
	}
	if shortened {
		m.leftOut = append(m.leftOut, "parts of the longer diffs")
	}
}

func (m *comment) section(s outline.Section, d outline.Detail) (block string, cut bool) {
	var body string
	if len(s.Targets) > 1 {
		body += "On " + sentence(outline.HostList(m.report, s.Targets, min(d.Edits, 20))) + "\n\n"
	}
	if causes := s.Causes(); len(causes) > 0 && s.Targets != nil {
		body += "Caused by " + m.causes(causes) + "\n\n"
	}
	lines, cut := outline.Lines(s.Edits, s.NamesOwnTargets(m.report), d)
	body += diffFence(lines)
	if len(s.PassThrough) > 0 {
		lines, passThroughCut := outline.Lines(s.PassThrough, false, d)
		body += "\n" + m.fold(s.PassThroughTitle(), diffFence(lines))
		cut = cut || passThroughCut
	}
	return m.fold(s.Title, body), cut
}
