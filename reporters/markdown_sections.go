package reporters

import (
	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

func (m *markdown) sections() {
	all := sections(m.report)
	room := m.budget - m.out.Len()
	var blocks []string
	shortened := false
	for _, step := range m.shrinking {
		blocks, shortened = blocks[:0], false
		size := 0
		for _, s := range all {
			block, cut := m.section(s, step[s.weight])
			// A section too large for the whole comment must not push out all the others.
			for _, smaller := range m.shrinking[2:] {
				if len(block) > room/2 && len(all) > 1 || len(block) > room {
					block, cut = m.section(s, smaller[ordinary])
				}
			}
			if size += len(block) + 1; size > room {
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
		dropped = append(append(dropped, s.edits...), s.carriers...)
	}
	if len(dropped) > 0 {
		m.leftOut = append(m.leftOut, "the diffs of "+words.Count(len(dropped), "edit"))
	}
	if shortened {
		m.leftOut = append(m.leftOut, "parts of the longer diffs")
	}
}

func (m *markdown) section(s section, d detail) (block string, cut bool) {
	var body string
	if len(s.targets) > 1 {
		body += "On " + sentence(hostList(m.report, s.targets, min(d.edits, 20))) + "\n\n"
	}
	if causes := s.causes(); len(causes) > 0 && s.targets != nil {
		body += "Caused by " + m.causes(causes) + "\n\n"
	}
	lines, cut := editsLines(s.edits, s.namesOwnTargets(m.report), d)
	body += diffFence(lines)
	if len(s.carriers) > 0 {
		lines, carriersCut := editsLines(s.carriers, false, d)
		body, cut = body+"\n"+m.fold(carriersTitle(s), diffFence(lines)), cut || carriersCut
	}
	return m.fold(s.title, body), cut
}
