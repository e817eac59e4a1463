package source

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
)

const listingAdvice = "List it under `terraform.roots` in `" + config.FileName + "`, or under `terraform.exclude`."

var variableFile = regexp.MustCompile(`\.tfvars(\.json)?$`)

// Placeholders stand for what people plan by hand, with -var-file, so that an edit to it does not pass for no change.
func (c *Codebase) Placeholders() (targets []engine.Target) {
	add := func(name, message string, through engine.Input) {
		source := engine.Source{Gaps: []engine.Gap{{Message: message, Through: through}}}
		if c.Roots[name] == nil && !excluded(c.loader.Settings, name) {
			targets = append(targets, engine.Target{Name: name, Placeholder: true,
				Source: func(string) (engine.Source, error) { return source, nil }})
		}
	}
	dirs := map[string]bool{}
	for _, file := range c.Tree.Under(".") {
		if !variableFile.MatchString(file.Path) || hasFolder(file.Path, "examples", "testdata", "fixtures", "vendor") {
			continue
		}
		add(file.Path, "No root is planned with this variable file, so its effect is unknown. "+listingAdvice,
			engine.Input{Kind: engine.File, Path: file.Path, Maybe: true})
		dirs[path.Dir(file.Path)], dirs[path.Dir(path.Dir(file.Path))] = true, true
	}
	for dir := range dirs {
		if c.modules[dir] != nil && !hasFolder(dir, "modules", "_modules") {
			add(dir, "That looks like a root which needs a variable file, so it is not planned. "+listingAdvice,
				engine.Input{Kind: moduleInput, Path: dir, Maybe: true})
		}
	}
	for _, entry := range c.loader.Settings.Roots {
		if len(listedDirs(entry, c))+len(listedDirs(entry, c.trusted)) == 0 && !dirs[entry.Path] {
			add(entry.Path,
				"`terraform.roots` in `"+config.FileName+"` lists this path, but no such folder holds Terraform code.",
				engine.Input{Kind: engine.Everything})
		}
	}
	// One name is one target, however many entries of the settings have it.
	slices.SortStableFunc(targets, func(a, b engine.Target) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(targets, func(a, b engine.Target) bool { return a.Name == b.Name })
}
