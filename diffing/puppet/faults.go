package puppet

import (
	"path"
	"slices"

	"fleetdiff/diffing/engine"
)

// A fault is something that the agent would refuse, as the compiler reports it.
type fault struct {
	Message string  `json:"message"`
	Places  []place `json:"places"`
	// Source is the address of a resource whose source is missing. NoModule is set if a whole module may be.
	Source   string `json:"source"`
	NoModule bool   `json:"no_module"`
}

// A place is a line as Puppet names it. A warning has its message there too.
type place struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// faults leaves out what is only missing from the checkout.
func (c *compiler) faults(found []fault, sources map[string][]string) (problems []engine.Problem) {
	for _, f := range found {
		if f.NoModule && (c.lacksModules || c.hasSubmodules) || slices.ContainsFunc(sources[f.Source], c.isHollow) {
			continue
		}
		problem := engine.Problem{Message: c.problem(f.Message).Message}
		for _, at := range f.Places {
			if file, ok := c.inRepository(at.File); ok {
				problem.Origins = append(problem.Origins,
					engine.Origin{File: file, Line: at.Line, EndLine: at.Line, Relation: engine.Referenced})
			}
		}
		if len(problem.Origins) > 0 {
			problem.File, problem.Line = problem.Origins[0].File, problem.Origins[0].Line
		}
		for _, source := range sources[f.Source] {
			problem.Origins = append(problem.Origins, engine.Origin{File: source, Relation: engine.Sets})
		}
		problems = append(problems, problem)
	}
	return problems
}

// isHollow reports whether a path lies in a submodule, or behind a link that leads out of the repository.
func (c *compiler) isHollow(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if file, found := c.tree.Entry(name); found {
			return !file.Readable()
		}
	}
	return false
}

func (c *compiler) warnings(found []place) (problems []engine.Problem) {
	for _, warning := range found {
		problem := engine.Problem{Message: c.problem(warning.Message).Message}
		if file, ok := c.inRepository(warning.File); ok {
			problem.File, problem.Line = file, warning.Line
		}
		problems = append(problems, problem)
	}
	return problems
}
