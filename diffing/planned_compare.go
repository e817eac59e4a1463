package diffing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/internal/value"
	"fleetdiff/internal/words"
)

// A planComparison sorts one target's planned actions by whose doing they are.
type planComparison struct {
	*comparison
	// hints holds what was noticed of an item by looking at its neighbours.
	hints map[*Item][]string
	// shortSecrets are too short to be searched for inside text, but not to be hidden whole.
	shortSecrets map[string]bool
	// updates finds the edit that an attribute's update already has, by its index in edits.
	updates map[updateKey]int
	ignored bool
}

// A planPair is one object in both plans. A plan that lacks it is nil.
type planPair struct{ base, head *Item }

// comparePlans records what the change does to a target's plan. A side that lacks the target is nil.
func (c *comparison) comparePlans(before, after *Snapshot) {
	if after == nil {
		c.abandon(before)
		return
	}
	if c.target.State == Fixed {
		c.note("The target branch does not plan, so what was already pending counts as this change's.")
	}
	before = cmp.Or(before, &Snapshot{})
	for _, text := range before.Notes {
		if !slices.Contains(after.Notes, text) {
			c.note("On the target branch: " + text)
		}
	}
	p := &planComparison{comparison: c, hints: map[*Item][]string{}, shortSecrets: shortSecrets(before, after), updates: map[updateKey]int{}}
	p.noticeShifts(after.subjects(Object))
	p.noticeRenames(after.subjects(Object))
	p.compareObjects(pairItems(before.subjects(Object), after.subjects(Object)))
	for _, pair := range slices.Concat(pairItems(before.subjects(Output), after.subjects(Output)),
		pairItems(before.subjects(Invocation), after.subjects(Invocation)), pairItems(nil, after.subjects(UnreadObjects))) {
		if p.compare(pair).ByChange() && c.target.State == Unchanged {
			c.target.State = Changed
		}
	}
	for _, item := range after.subjects(DriftedObject) {
		p.recordDrift(item)
	}
	p.noteReads(pairItems(before.subjects(DeferredRead), after.subjects(DeferredRead)))
	if p.ignored {
		c.note(ignoredNote)
	}
}

// abandon records a removed root. Merging destroys nothing; its objects stay behind.
func (c *comparison) abandon(before *Snapshot) {
	for _, item := range before.subjects(Object) {
		if item.Planned.Action != Create && !item.Planned.Imported {
			c.target.Total++
		}
	}
	c.target.Changed = c.target.Total
	c.note(fmt.Sprintf("Removing the root destroys nothing, and leaves %s in its state with no code. "+
		"Destroy them first, unless another root takes over that state.", words.Count(c.target.Total, "object")))
}

func (s *Snapshot) subjects(subject Subject) (items []*Item) {
	for i := range s.Items {
		if s.Items[i].Planned.Subject == subject {
			items = append(items, &s.Items[i])
		}
	}
	return items
}

// pairItems matches items by address, and an object that only the change moves by its old address.
func pairItems(base, head []*Item) []planPair {
	unpaired := make(map[string]*Item, len(base))
	for _, item := range base {
		unpaired[item.Address] = item
	}
	pairs := make([]planPair, len(head), len(head)+1)
	for _, byOldAddress := range []bool{true, false} {
		for i, item := range head {
			address := item.Address
			if byOldAddress {
				address = item.Planned.MovedFrom
			}
			if old := unpaired[address]; old != nil && pairs[i].base == nil && (!byOldAddress || old.Planned.Action != Create && old.Planned.MovedFrom == "") {
				pairs[i].base = old
				delete(unpaired, address)
			}
			pairs[i].head = item
		}
	}
	for _, item := range base {
		if unpaired[item.Address] != nil {
			pairs = append(pairs, planPair{base: item})
		}
	}
	return pairs
}

func (p *planComparison) compareObjects(pairs []planPair) {
	target := &p.target
	target.Total = len(pairs)
	var lost []string
	for _, pair := range pairs {
		standing := p.compare(pair)
		switch standing {
		case Caused:
			if target.Actions == nil {
				target.Actions = map[Action]int{}
			}
			for _, action := range pair.head.Planned.actions() {
				target.Actions[action]++
			}
		case Altered:
			target.Altered++
		case Resolved:
			target.Resolved++
		case Pending:
			target.Pending++
		}
		if standing.ByChange() {
			target.Changed++
		}
		if pair.base != nil && !pair.base.acts() && (pair.head == nil || pair.head.Planned.Action == Create) {
			lost = append(lost, pair.base.Address)
		}
	}
	if len(lost) > 0 && p.after.listsIdleObjects() {
		p.note(fmt.Sprintf("The change's plan does not find %s that the target branch manages, such as `%s`. Is it reading another state?",
			words.Count(len(lost), "object"), lost[0]))
		if target.State == Unchanged {
			target.State = Changed
		}
	}
}

// listsIdleObjects tells plan JSON, which always has its variables, from text, which lists only what changes.
func (s *Snapshot) listsIdleObjects() bool { return len(s.subjects(Variables)) > 0 }

// compare records the edits of one item and returns its standing, which is empty if nothing happens to it.
func (p *planComparison) compare(pair planPair) Attribution {
	item := cmp.Or(pair.head, pair.base)
	switch {
	case !pair.base.acts() && !pair.head.acts():
		return ""
	case p.ignores(item.Address, ""):
		p.ignored = true
		return ""
	case !pair.base.acts():
		return p.record(pair.head, Caused)
	case !pair.head.acts():
		return p.record(pair.base, Resolved)
	}
	return p.compareActions(pair.base, pair.head)
}

// compareActions splits an item that both plans act on into what was pending and what the change alters.
func (p *planComparison) compareActions(base, head *Item) Attribution {
	was, now := base.Planned, head.Planned
	sameObject := value.Equal(was.Prior.Get("id"), now.Prior.Get("id")) || was.Prior.Get("id") == nil || now.Prior.Get("id") == nil
	recorded := len(p.edits)
	p.recordAddressing(base, head)
	altered := slices.ContainsFunc(p.edits[recorded:], func(e Edit) bool { return e.Attribution != Pending })
	if was.Action == "" && now.Action == "" {
		return alteredIf(altered)
	}
	if was.action() != now.action() || !sameObject {
		if now.Action == "" || was.destroys() && !now.destroys() {
			p.recordAction(base, Resolved, p.attributes(base))
		}
		if was.Action != "" && now.Action != "" {
			p.hints[head] = append(p.hints[head], fmt.Sprintf("The target branch would %s it instead.", was.action()))
		}
		p.recordAction(head, Altered, p.attributes(head))
		return Altered
	}
	if now.Action == Delete || now.Action == Forget {
		p.recordAction(head, Pending, p.attributes(head))
		return alteredIf(altered)
	}
	pending, differing := p.splitAttributes(base, head)
	if was.Concealed && now.Concealed {
		p.note("Both plans hide values that they change, so those count as pending even if they differ. Plan JSON would tell.")
	}
	if len(differing) == 0 && was.Order == now.Order {
		p.recordAction(head, Pending, pending)
		return alteredIf(altered)
	}
	if len(pending) > 0 || now.Action == Replace {
		p.recordAction(head, Pending, pending)
	}
	p.recordAlteration(base, head, differing)
	return Altered
}

func alteredIf(altered bool) Attribution {
	if altered {
		return Altered
	}
	return Pending
}

// splitAttributes compares what the two plans do to an object, not the objects
// themselves: those may differ just because time passed between the plans.
// A differing attribute goes from the target branch's value to the change's.
func (p *planComparison) splitAttributes(base, head *Item) (pending, differing []attribute) {
	old := p.attributes(base)
	byPath := make(map[string]attribute, len(old))
	for _, a := range old {
		byPath[a.path] = a
	}
	for _, a := range p.attributes(head) {
		was, both := byPath[a.path]
		delete(byPath, a.path)
		switch {
		case !both:
			differing = append(differing, a)
		case value.Equal(was.after, a.after):
			pending = append(pending, a)
		default:
			a.before = was.after
			differing = append(differing, p.below(a)...)
		}
	}
	for _, a := range old {
		if _, left := byPath[a.path]; left {
			a.before, a.after, a.takenBack = a.after, a.before, true
			differing = append(differing, a)
		}
	}
	return pending, differing
}

func (p *planComparison) noteReads(pairs []planPair) {
	var addresses []string
	for _, pair := range pairs {
		if pair.base == nil {
			addresses = append(addresses, pair.head.Address)
		}
	}
	if len(addresses) > 0 {
		slices.SortFunc(addresses, strings.Compare)
		p.note("Applying reads " + words.Names(addresses, 3) + ", so what depends on that is unknown until then.")
	}
}
