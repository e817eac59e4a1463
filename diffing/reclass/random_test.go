package reclass_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

// A generator writes small inventories that use every feature, and often fail.
type generator struct{ *rand.Rand }

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

// Keys keep to one type each, so that most inventories render.
func (g generator) parameters(own string) string {
	text := func() string {
		return g.pick(own, own, "1", "'${s0}'", "'x-${m0:a}'", "'${_reclass_:name:short}'", "'${m0}!'",
			"'${m0:${pick}}'", "'${m0:c:d}'")
	}
	mapping := func() string {
		return g.pick("{a: "+text()+"}", "{b: "+text()+", c: {d: "+text()+"}}", "'${m0}'", "{~c: {e: "+text()+"}}",
			"{}", "{c: '${m0:c}'}")
	}
	entries := []string{"s0: " + own, "s1: " + text(), "s2: '${s1}'", "s3: '${m1:a}'", "pick: " + g.pick("a", "b"),
		"m0: " + g.pick("{a: "+own+"}", "{b: "+own+"}", "{c: {d: "+own+"}}", "{z: "+own+"}"),
		g.pick("m1: ", "m1: ", "~m1: ") + mapping(), "m2: " + g.pick("'${m1}'", mapping()), "l: [" + text() + "]"}
	if g.IntN(6) == 0 {
		entries = append(entries, "q: "+g.pick("'$[ exports:v ]'", "'$[ if exports:v == self:s0 ]'"))
	}
	var out string
	for _, entry := range entries {
		if g.IntN(3) == 0 {
			out += "\n  " + entry
		}
	}
	return "parameters:" + out + "\n"
}

func (g generator) class(n int) string {
	text := g.parameters(fmt.Sprint("c", n, "v", g.IntN(3)))
	if n > 0 && g.IntN(2) == 0 {
		text += fmt.Sprintf("classes: [c%d]\n", g.IntN(n))
	}
	if g.IntN(4) == 0 {
		text += "exports: {v: '${s0}'}\n"
	}
	return text
}

func (g generator) inventory() testenv.Files {
	files := testenv.Files{
		"reclass-config.yml": "ignore_class_notfound: true\n",
		"classes/base.yml": "parameters: {site: east, s0: base, s1: base, pick: a, m0: {a: 1, b: 2, c: {d: 3}}, " +
			"m1: {a: 4}}\n",
		"classes/at/east.yml": g.parameters("east"),
	}
	for n := range 5 {
		files[fmt.Sprintf("classes/c%d.yml", n)] = g.class(n)
	}
	for family := range 3 {
		text := fmt.Sprintf("classes: [base, c%d, %s]\n", g.IntN(6), g.pick("c4", "c2", "c3", "'at.${site}'")) +
			g.parameters("OWN")
		for n := range 4 {
			name := fmt.Sprintf("f%dn%d", family, n)
			files["nodes/"+name+".yml"] = strings.ReplaceAll(text, "OWN", name)
		}
	}
	return files
}

func (g generator) edit(files testenv.Files) testenv.Files {
	paths := slices.Sorted(maps.Keys(files))
	switch path, n := paths[g.IntN(len(paths)-1)], g.IntN(6); g.IntN(5) {
	case 0:
		return testenv.Files{path: testenv.Deleted}
	case 1:
		return testenv.Files{path: strings.NewReplacer("east", "west", "base", "c1", "n1", "n9").Replace(files[path])}
	case 2:
		return testenv.Files{"nodes/new.yml": files["nodes/f0n0.yml"]}
	default:
		return testenv.Files{fmt.Sprintf("classes/c%d.yml", n): g.class(n)}
	}
}

func TestSelectionMissesNoHost(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	affected, skipped := 0, 0
	for range 8 {
		files := g.inventory()
		repo := testenv.NewRepo(t, files)
		for range 8 {
			edit := g.edit(files)
			testenv.Branch(t, repo, "edit", edit)
			base, head := testenv.Trees(t, repo, "main", "edit")
			selected := run(t, &diffing.Job{Base: base, Head: head})
			all := run(t, &diffing.Job{Base: base, Head: head, All: true})
			if outcome(selected) != outcome(all) {
				t.Fatalf("editing %v in %v:\nselected %s\n     all %s", edit, files, outcome(selected), outcome(all))
			}
			affected += len(inState(all, report.Changed))
			for _, target := range selected.Targets {
				if !target.Evaluated {
					skipped++
				}
			}
		}
	}
	if affected < 30 || skipped < 100 {
		t.Errorf("the edits changed %d hosts and spared %d, too few to show anything", affected, skipped)
	}
}

func TestAHostGetsTheSameAloneAsAmongItsLikes(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	rendered := 0
	for range 150 {
		files := g.inventory()
		tree := folder(t, files)
		for name, together := range render(t, tree) {
			if !strings.HasSuffix(name, "n3") {
				continue
			}
			alone := render(t, tree, name)[name]
			if string(alone.JSON) != string(together.JSON) || (alone.Error == "") != (together.Error == "") {
				t.Fatalf("%s in %v:\nalone    %s %s\ntogether %s %s", name, files, alone.JSON, alone.Error,
					together.JSON, together.Error)
			}
			if alone.Error == "" {
				rendered++
			}
		}
	}
	if rendered < 200 {
		t.Errorf("only %d hosts rendered", rendered)
	}
}
