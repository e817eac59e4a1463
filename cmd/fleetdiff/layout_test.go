package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

// layers may each import only those after it.
var layers = []string{"cmd", "bot", "reporters", "diffing", "internal"}

// eachSource calls check for the Go files of the layers, apart from tests and their support.
func eachSource(t *testing.T, check func(name string, source []byte)) {
	root := os.DirFS(testenv.Root())
	for _, layer := range layers {
		err := fs.WalkDir(root, layer, func(name string, _ fs.DirEntry, err error) error {
			isTest := strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "internal/testkit/")
			if err != nil || isTest || !strings.HasSuffix(name, ".go") {
				return err
			}
			source, err := fs.ReadFile(root, name)
			check(name, source)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestImportsPointOneWay(t *testing.T) {
	layer := func(path string) int { return slices.Index(layers, strings.Split(path, "/")[0]) }
	isEngine := regexp.MustCompile(`^diffing/(command|puppet|reclass|salt|terraform)(/|$)`).MatchString
	isCore := func(name string) bool {
		// These read what the engines' tools have saved, or wire the engines up.
		knowsEngines := strings.HasPrefix(name, "diffing/saved/") || strings.HasPrefix(name, "cmd/")
		return !isEngine(name) && !knowsEngines
	}
	eachSource(t, func(name string, source []byte) {
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "fleetdiff/")
			upward := layer(imported) >= 0 && layer(imported) < layer(name)
			if ours && (upward || isCore(name) && isEngine(imported)) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	})
}

// An empty one, to read a saved report into, is another matter.
func TestOnlyRedactionMakesAReport(t *testing.T) {
	filled := regexp.MustCompile(`\breport\.Report\{\s*\w`)
	var makers []string
	eachSource(t, func(name string, source []byte) {
		if filled.Match(source) {
			makers = append(makers, name)
		}
	})
	if !slices.Equal(makers, []string{"diffing/redact/redact.go"}) {
		t.Errorf("reports are made in %v", makers)
	}
}
