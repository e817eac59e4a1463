package main

import (
	"slices"

	"fleetdiff/diffing/command"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/reclass"
	"fleetdiff/diffing/salt"
	"fleetdiff/diffing/terraform"
	"fleetdiff/internal/git"
)

// engines find every engine that works from a repository.
var engines = enginesBut("")

// enginesBut leaves out the one that the `disable` setting knows by the given name.
func enginesBut(leftOut string) []engine.Finder {
	unlessDisabled := func(name string, find engine.Finder) engine.Finder {
		return func(setup *engine.Setup, trees ...*git.Tree) ([]engine.Engine, error) {
			if name == leftOut || slices.Contains(setup.Settings.Disable, name) {
				return nil, nil
			}
			return find(setup, trees...)
		}
	}
	return []engine.Finder{
		unlessDisabled("reclass", reclass.Find),
		unlessDisabled("puppet", puppet.Find),
		unlessDisabled("terraform", terraform.Find),
		unlessDisabled("salt", salt.Find),
		command.Find,
	}
}
