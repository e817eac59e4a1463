package source

import (
	"path"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/terragrunt"
	"fleetdiff/internal/gitsource"
)

// Gaps returns one for each folder of this repository that the root fetches by URL, at a branch that
// merging moves. Both plans get that folder as the server has it now.
func (r *Root) Gaps() (gaps []engine.Gap) {
	c := r.code
	urls := c.urlsIn(r.module)
	if r.Unit != nil {
		urls = append(urls, r.Unit.URLs...)
	}
	seen := map[string]bool{}
	for ; len(urls) > 0; urls = urls[1:] {
		dir, isOwn := c.ownFolder(urls[0])
		if !isOwn || seen[dir] {
			continue
		}
		seen[dir], urls = true, append(urls, c.urlsIn(c.modules[dir])...)
		gaps = append(gaps, engine.Gap{Through: engine.Input{Kind: fetchedInput, Path: dir},
			Message: "The root fetches `" + dir + "` by this repository's URL, at a branch that merging moves, " +
				"so no plan can show the effect. Give that source a relative path, or pin its `ref`."})
	}
	return gaps
}

// urlsIn returns the sources of the remote modules that a module, which may be nil, calls at any depth.
func (c *Codebase) urlsIn(top *module) (urls []string) {
	for _, m := range c.reach(top) {
		urls = append(urls, m.urls...)
	}
	return urls
}

// ownFolder takes a URL for this repository's if it ends in the same name, and leads to a folder that this one has.
// The rest of it differs with the protocol, a mirror or a fork.
func (c *Codebase) ownFolder(source string) (dir string, isOwn bool) {
	called, isGit := gitsource.Parse(source)
	if !isGit || !strings.EqualFold(called.Name(), path.Base(c.Tree.Origin().Project)) {
		return "", false
	}
	dir = path.Clean(called.Dir)
	return dir, terragrunt.Moves(c.Tree, called.Ref) && len(c.Tree.Under(dir)) > 0
}

// fetchedWith returns a test for the files that matter to whoever fetches the module, unit or stack in dir.
func (c *Codebase) fetchedWith(dir string) func(name string) bool {
	in := newInputs(dir)
	for _, m := range c.reach(c.modules[dir]) {
		in.moduleDirs[m.dir] = true
		for _, found := range m.reads() {
			in.add(m.dir, found)
		}
	}
	return func(name string) bool { return in.covers(name) || path.Dir(name) == dir && isCode(name) }
}
