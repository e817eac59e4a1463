package grains

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/inputs"
	"fleetdiff/internal/align"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

var (
	jinjaStatement  = regexp.MustCompile(`(?s)\{%.*?%\}|\{#.*?#\}`)
	jinjaExpression = regexp.MustCompile(`\{\{.*?\}\}`)
	minionID        = regexp.MustCompile(`^\w[\w.-]*$`)
	// ownSLS is how a top file gives each minion an SLS of its own, such as hosts.{{ grains.id }}.
	ownSLS = regexp.MustCompile(`(\w[\w.-]*)[./]\{\{([^}]*\b(?:minion_)?id\b[^}]*)\}\}`)
)

// NamedByChange returns the minions that the top files of tree name, and those of trusted do not.
func NamedByChange(tree, trusted *git.Tree) (added []string) {
	if tree == trusted {
		return nil
	}
	old := namedByTops(trusted)
	for name := range namedByTops(tree) {
		if !old[name] {
			added = append(added, name)
		}
	}
	return added
}

func namedByTops(tree *git.Tree) map[string]bool {
	names := map[string]bool{}
	for _, file := range tree.Under(".") {
		if path.Base(file.Path) != "top.sls" || inputs.IsInert(file.Path, nil) {
			continue
		}
		text, _ := tree.ReadFile(file.Path) // rendering says what is wrong with it
		owners := ownersOfSLS(tree, path.Dir(file.Path), string(text))
		for _, name := range slices.Concat(targetsIn(string(text)), owners) {
			if minionID.MatchString(name) {
				names[name] = true
			}
		}
	}
	return names
}

// targetsIn returns the words of a top file's targets that may each be a minion's id.
func targetsIn(top string) (names []string) {
	top = jinjaExpression.ReplaceAllString(jinjaStatement.ReplaceAllString(top, ""), "x*")
	var document yaml.Node
	if yaml.Unmarshal([]byte(top), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	for _, environment := range document.Content[0].Content {
		for i := 0; environment.Kind == yaml.MappingNode && i+1 < len(environment.Content); i += 2 {
			words := strings.Fields(environment.Content[i].Value)
			switch matcher := matcherOf(environment.Content[i+1]); {
			case matcher == "list":
				names = append(names, strings.Split(strings.Join(words, ""), ",")...)
			case (matcher == "compound" || matcher == "glob") && !slices.Contains(words, "not"):
				for _, word := range words {
					if word != "and" && word != "or" {
						names = append(names, strings.Split(strings.TrimPrefix(word, "L@"), ",")...)
					}
				}
			}
		}
	}
	return names
}

func matcherOf(entries *yaml.Node) string {
	for _, entry := range entries.Content {
		if len(entry.Content) == 2 && entry.Content[0].Value == "match" {
			return entry.Content[1].Value
		}
	}
	return "compound"
}

// ownersOfSLS returns the minions that have an SLS of their own, if the top file in root gives them one.
func ownersOfSLS(tree *git.Tree, root, top string) (names []string) {
	for _, match := range ownSLS.FindAllStringSubmatch(top, -1) {
		dir := path.Join(root, strings.ReplaceAll(match[1], ".", "/"))
		for _, file := range tree.Under(dir) {
			name, isSLS := strings.CutSuffix(file.Path[len(dir)+1:], ".sls")
			if strings.Contains(match[2], "replace") {
				name = strings.ReplaceAll(name, "_", ".")
			}
			if isSLS && name != "init" {
				names = append(names, strings.TrimSuffix(name, "/init"))
			}
		}
	}
	return names
}

// Lend adds the named minions that have no grains, each with those of the one whose name is most like its own.
func Lend(minions map[string]*Minion, added []string) {
	names := slices.Sorted(maps.Keys(minions))
	// An SLS may be named after an id with something else in the place of its dots.
	spelling := strings.NewReplacer("_", ".", "-", ".")
	for _, name := range added {
		isIt := func(other string) bool { return dump.SameHost(spelling.Replace(other), spelling.Replace(name)) }
		if len(names) == 0 || slices.ContainsFunc(names, isIt) {
			continue
		}
		lender := minions[align.MostAlike(name, names)]
		minions[name] = &Minion{Name: name, Digest: lender.Digest, Lender: lender.Name, read: lender.read}
	}
}

// asBorrower returns a lender's grains with those that spell out its name made the borrower's.
func asBorrower(name string, grains *value.Value) *value.Value {
	host, domain, _ := strings.Cut(name, ".")
	own := map[string]string{"id": name, "fqdn": name, "host": host, "nodename": host, "localhost": host}
	if domain != "" {
		own["domain"] = domain
	}
	entries := maps.Collect(grains.Entries())
	for key, text := range own {
		if entries[key] != nil {
			entries[key] = value.NewString(text)
		}
	}
	return value.NewMap(entries)
}
