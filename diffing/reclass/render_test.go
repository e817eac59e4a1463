package reclass_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/reclass"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

// inventory has the node "n" with the given text, the class "a" with another, and more files.
func inventory(class, node string, more ...string) testenv.Files {
	files := testenv.Files{"classes/a.yml": class, "nodes/n.yml": "classes: [a]\n" + node}
	for i := 0; i < len(more); i += 2 {
		files[more[i]] = more[i+1]
	}
	return files
}

const options = "reclass-config.yml"

func TestWhatANodeGets(t *testing.T) {
	peers := []string{"nodes/db.yml", "exports: {role: db, ip: '${ip}'}\nparameters: {ip: 10.0.0.1}",
		"nodes/web.yml", "exports: {role: web, ip: 10.0.0.2}"}
	for name, c := range map[string]struct {
		files testenv.Files
		x     string
	}{
		"maps merge and lists append": {inventory("parameters: {x: {k: 1, l: [1]}}",
			"parameters: {x: {m: 2, l: [2]}}"), `{"k":1,"l":[1,2],"m":2}`},
		"a tilde replaces": {inventory("parameters: {x: [1]}", "parameters: {~x: [2]}"), `[2]`},
		"a reference keeps its type": {inventory("parameters: {x: '${y:z}', y: {z: 1}}",
			"parameters: {y: {z: 2}}"), `2`},
		"a reference inside text":    {inventory("parameters: {x: 'is ${y}', y: yes}", ""), `"is True"`},
		"nested references":          {inventory("parameters: {x: '${m:${k}}', k: b, m: {b: 3}}", ""), `3`},
		"an escaped reference":       {inventory(`parameters: {x: '\${HOME}'}`, ""), `"${HOME}"`},
		"an overwritten missing one": {inventory("parameters: {x: '${absent}'}", "parameters: {x: 1}"), `1`},
		"the node's own name":        {inventory("parameters: {x: '${_reclass_:name:short}'}", ""), `"n"`},
		"a relative class": {inventory("classes: [b.one]", "", "classes/b/one.yml", "classes: [.two]",
			"classes/b/two/init.yml", "parameters: {x: 2}"), `2`},
		"a reference in a class name": {inventory("classes: [site, 'at.${site}']", "", "classes/site.yml",
			"parameters: {site: east}", "classes/at/east.yml", "parameters: {x: 1}"), `1`},
		"a class that may be missing": {inventory("classes: [absent]\nparameters: {x: 1}", "", options,
			"ignore_class_notfound: true"), `1`},
		"null over a map, if allowed": {inventory("parameters: {x: {k: 1}}", "parameters: {x: null}", options,
			"allow_none_override: true"), `null`},
		"class mappings": {inventory("", "", options, "class_mappings: ['n* b']", "classes/b.yml",
			"parameters: {x: 1}"), `1`},
		"a mapping that looks ahead": {inventory("", "", options, "class_mappings: ['/^n(?!x)/ b', '/^n(?=x)/ c']",
			"classes/b.yml", "parameters: {x: 1}"), `1`},
		"a query for values": {inventory("parameters: {x: '$[ exports:ip if exports:role == db ]'}", "",
			peers...), `{"db":"10.0.0.1"}`},
		"a query for names": {inventory("parameters: {x: '$[ if exports:role == self:want ]', want: web}",
			"", peers...), `["web"]`},
		"a byte-order mark and CRLF": {inventory("\ufeffparameters:\r\n  x: |\r\n    café\r\n", ""), `"café\n"`},
		"a class that ends in .yaml": {inventory("classes: [b]", "", "classes/b.yaml", "parameters: {x: 1}"), `1`},
		"folders with spaces in names": {testenv.Files{options: "nodes_uri: my nodes",
			"my nodes/n.yml": "parameters: {x: 1}", "classes/a.yml": ""}, `1`},
	} {
		got := renderFiles(t, c.files)["n"]
		if got.Error != "" {
			t.Errorf("%s: %s", name, got.Error)
		} else if x := mustJSON(t, got.JSON).Get("parameters", "x"); !value.Equal(x, mustJSON(t, []byte(c.x))) {
			t.Errorf("%s: got %s, want x to be %s", name, got.JSON, c.x)
		}
	}
}

func chain(steps int, link string) string {
	text := "parameters:\n  k0: 0123456789\n"
	for i := range steps {
		text += fmt.Sprintf("  k%d: %s\n", i+1, strings.ReplaceAll(link, "@", fmt.Sprintf("${k%d}", i)))
	}
	return text + fmt.Sprintf("  a: ${k%d}\n", steps)
}

func TestABrokenNodeSaysWhyAndSparesTheOthers(t *testing.T) {
	for _, c := range []struct{ class, node, want string }{
		{"parameters:\n  x:\n    y: ${absent:key}\n", "", "`${absent:key}` is not defined"},
		{"parameters:\n  x:\n    y: ${absent:key}\n", "", "classes/a.yml:3"},
		{"classes:\n- absent\n", "", "classes/a.yml:2"},
		{"classes: [a]", "", "itself"},
		{"parameters: {x: '${y}', y: '${x}'}", "", "cycle"},
		{"parameters: {x: {k: 1}}", "parameters: {x: 1}", "nodes/n.yml:2"},
		{"parameters: {=x: 1}", "parameters: {x: 2}", "constant"},
		{"parameters: {x: '${y'}", "", "never closed"},
		{"parameters: {x: '$[ nonsense here ]'}", "", "an inventory query must read like"},
		{"parameters: [\n", "", "not valid YAML"},
		{"parameters: {x: '" + strings.Repeat("${", 60) + "y" + strings.Repeat("}", 60) + "'}", "",
			"nest more than 50"},
		{chain(2500, "x@"), "", "more than 2000 steps"},
		{chain(40, "'@@'"), "", "limit of 32 MiB"},
		{chain(40, "['@', '@']"), "", "limit of 32 MiB"},
		{strings.Repeat("# padding\n", 1<<20), "", "8 MiB"},
	} {
		all := renderFiles(t, inventory(c.class, c.node, "nodes/other.yml", "parameters: {x: 1}"))
		if !strings.Contains(all["n"].Error, c.want) || all["other"].Error != "" {
			t.Errorf("%.60q gave %.300q, want %q; the other node: %q", c.class, all["n"].Error, c.want,
				all["other"].Error)
		}
	}
}

func TestAnUnsupportedOptionNeverPasses(t *testing.T) {
	for text, want := range map[string]string{"storage_type: yaml_git": "yaml_git",
		"\nno_such_option: true": "line 2"} {
		files := inventory("parameters: {x: 1}", "", options, text)
		edited := maps.Clone(files)
		edited["classes/a.yml"] = "parameters: {x: 2}"
		report, err := diffing.Run(t.Context(), &diffing.Job{Base: folder(t, files), Head: folder(t, edited)},
			reclass.Find)
		if said := fmt.Sprint(err, report); err == nil && report.Verdict.Pass || !strings.Contains(said, want) {
			t.Errorf("%q gave %s", text, said)
		}
	}
}

func FuzzReferencesAndQueries(f *testing.F) {
	for _, seed := range []string{"plain", "${m:${k}} \\${x}", "${l:0:a}",
		"$[ +AllEnvs exports:ip if exports:ip != self:k or exports:ip == 1.0 ]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := renderFiles(t, inventory("parameters: {k: b, m: {b: 3}, l: [{a: 1}]}\nexports: {ip: 1}",
			"parameters: {x: "+strconv.QuoteToASCII(text)+"}"))["n"]
		plain := !strings.Contains(text, "$") && text == strings.ToValidUTF8(text, "")
		if (got.Error == "") == (len(got.JSON) == 0) ||
			plain && mustJSON(t, got.JSON).Get("parameters", "x").Str() != text {
			t.Errorf("%q gave %s, %s", text, got.JSON, got.Error)
		}
	})
}
