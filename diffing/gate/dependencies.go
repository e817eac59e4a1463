package gate

import "fleetdiff/diffing/report"

// dependencies keeps a change from merging before what it was judged with.
func (j *judgement) dependencies() {
	for _, d := range j.Dependencies {
		name := "`" + j.name(d.Name) + "`"
		if d.Name == "" {
			name = "a change"
		}
		if d.Through != "" {
			name += " (through `" + j.name(d.Through) + "`)"
		}
		switch d.State {
		case report.DependencyOpen:
			j.block("It depends on "+name+", which has not merged yet.", j.Head)
		case report.DependencyAbandoned:
			j.block("It depends on "+name+", which was closed without merging. Mend the `Depends-On:` line.", j.Head)
		case report.DependencyUnreadable:
			j.block("It depends on "+name+", which does not exist or is private. Mend the `Depends-On:` line.", j.Head)
		case report.DependencyCycle:
			j.block("These changes wait for each other, so none can merge: "+name+". Remove a `Depends-On:` line.",
				j.Head)
		case report.DependencyExcess:
			j.block("It depends on more than "+j.name(d.Name)+" changes, and the rest were not followed. "+
				"Merge some of them first.", j.Head)
		case report.DependencyBranch:
			j.block("A module that follows `:control_branch` was taken from "+name+", as r10k would for this "+
				"branch. Merge that first, or delete it: after this merge it is no longer used.", j.Head)
		case report.DependencyUnlinked:
			j.warn("It depends on " + name + ", which is in no linked repository. " +
				"The change was judged without it, and does not wait for it.")
		}
	}
}

// commits stands for all the code that was judged: the change's, and that of what was merged in with it.
func (e Evidence) commits() string {
	commits := e.Head
	for _, d := range e.Dependencies {
		if d.Mounted {
			commits += " " + d.Commit
		}
	}
	return commits
}
