package source

import (
	"testing"

	"fleetdiff/diffing/terraform/syntax"
)

func FuzzFindReads(f *testing.F) {
	f.Add(`locals { a = [for k, v in fileset(path.module, "*") : file(format("%s/%s", local.a, v))] }`, false)
	f.Add("module \"m\" {\n source = \"../m\"\n for_each = toset([\"a\"])\n"+
		" x = join(\"/\", [each.key, \"${path.root}\"])\n}\nmoved { to = a.b[0] }", false)
	f.Add(`{"module": {"m": [{"source": "./m"}]}, "locals": {"a": "${file(\"x\")}"}}`, true)
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		name := "main.tf"
		if isJSON {
			name += ".json"
		}
		m := newModule(".")
		file := syntax.File{Path: name, Source: syntax.ParseText(name, []byte(text))}
		m.add(file)
		in := newInputs(".")
		for _, found := range m.findReads() {
			in.add(m.dir, found)
		}
		if file.Partial && in.doubt == "" {
			t.Fatal("a file that was not understood leaves no doubt")
		}
	})
}
