// Package schemas holds the JSON Schemas of .fleetdiff.yml and of the report.
// Its tests generate them from the Go types and their comments: run `make schemas`.
package schemas

import (
	"bytes"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/invopop/jsonschema"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
)

var update = flag.Bool("update", false, "write the schemas from the code")

// Descriptions are left out of the comparison, so that rewording a comment fails no test.
var description = regexp.MustCompile(`,?\s*"description": ".*"`)

func TestSchemasMatchTheCode(t *testing.T) {
	for name, schema := range map[string]*jsonschema.Schema{"settings.schema.json": settingsSchema(t),
		"report.schema.json": reportSchema(t)} {
		want, err := json.Marshal(schema, jsonv1.DefaultOptionsV1(), jsontext.WithIndent("  "))
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, '\n')
		if *update {
			if err := os.WriteFile(name, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(name); !bytes.Equal(description.ReplaceAll(got, nil),
			description.ReplaceAll(want, nil)) {
			t.Errorf("schemas/%s no longer matches the code; run `make schemas`", name)
		}
	}
}

func settingsSchema(t *testing.T) *jsonschema.Schema {
	reflector := newReflector(t, "internal/config", "yaml")
	reflector.RequiredFromJSONSchemaTags = true
	reflector.Mapper = func(typ reflect.Type) *jsonschema.Schema {
		switch typ {
		case reflect.TypeFor[time.Duration]():
			return &jsonschema.Schema{Type: "string", Pattern: `^(0|([0-9]*\.?[0-9]+(ns|us|ms|s|m|h))+)$`,
				Examples: []any{"90s", "20m"}}
		case reflect.TypeFor[config.SaltRoots]():
			return &jsonschema.Schema{Type: "object",
				AdditionalProperties: &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}}}
		case reflect.TypeFor[map[string]string](): // YAML's numbers and booleans are read as text
			return &jsonschema.Schema{Type: "object",
				AdditionalProperties: &jsonschema.Schema{Extras: map[string]any{"type": []string{"string", "number",
					"boolean"}}}}
		}
		return nil
	}
	schema := reflector.Reflect(config.Repo{})
	schema.Title = "fleetdiff repository settings"
	schema.Description = "The content of .fleetdiff.yml. An engine without a section runs if its usual layout is " +
		"recognised."
	key := func(section, name string) *jsonschema.Schema {
		return schema.Properties.Value(section).Properties.Value(name)
	}
	schema.Properties.Value("disable").Items.Enum = choices(t, "disable: [none]")
	key("gate", "allow").Items.Enum = choices(t, "gate: {allow: [none]}")
	for _, at := range [][2]string{{"puppet", "compiler"}, {"puppet", "puppetfile"}, {"terraform", "program"}} {
		key(at[0], at[1]).Enum = choices(t, at[0]+": {"+at[1]+": none}")
	}
	for _, name := range []string{"max_fleet_percent", "max_target_percent"} {
		key("gate", name).Minimum, key("gate", name).Maximum = "0", "100"
	}
	schema.Properties.Value("commands").Items.Required = []string{"name", "list"}
	allowEmpty(schema)
	roots := key("terraform", "roots")
	roots.Items.Required = []string{"path"}
	roots.Items = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string",
		Description: "A folder, or a glob of folders."}, roots.Items}}
	return schema
}

// choices asks the settings' own validation which values it takes.
func choices(t *testing.T, settings string) []any {
	_, err := config.Parse(config.FileName, []byte(settings))
	if err == nil || !strings.Contains(err.Error(), "is not one of ") {
		t.Fatalf("%s: want a list of choices, got %v", settings, err)
	}
	_, list, _ := strings.Cut(err.Error(), "is not one of ")
	var names []any
	for _, name := range regexp.MustCompile(`, | and | or `).Split(list, -1) {
		names = append(names, name)
	}
	return names
}

// allowEmpty lets a file, section or list have only comments in it, which YAML reads as null.
func allowEmpty(schema *jsonschema.Schema) {
	if schema.Properties != nil {
		for property := range schema.Properties.ValuesFromOldest() {
			allowEmpty(property)
		}
	}
	if schema.Items != nil {
		allowEmpty(schema.Items)
	}
	if schema.Type == "object" || schema.Type == "array" {
		schema.Type, schema.Extras = "", map[string]any{"type": []string{schema.Type, "null"}}
	}
}

func reportSchema(t *testing.T) *jsonschema.Schema {
	reflector := newReflector(t, "diffing/report", "json")
	reflector.AllowAdditionalProperties = true // a later release may add fields
	constants := map[string][]any{}
	sources, _ := filepath.Glob("../diffing/report/*.go") // the pattern is well formed
	for _, source := range sources {
		maps.Copy(constants, stringConstants(t, source))
	}
	reflector.Mapper = func(typ reflect.Type) *jsonschema.Schema {
		if values := constants[typ.Name()]; values != nil {
			return &jsonschema.Schema{Type: "string", Enum: values}
		}
		return nil
	}
	schema := reflector.Reflect(report.Report{})
	schema.Title = "fleetdiff report"
	schema.Properties.Value("version").Const = report.Version
	actions := schema.Properties.Value("targets").Items.Properties.Value("actions")
	actions.PropertyNames = &jsonschema.Schema{Enum: constants["Action"]}
	return schema
}

// stringConstants lists the constants of a file by the name of their type.
func stringConstants(t *testing.T, path string) map[string][]any {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	constants := map[string][]any{}
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 {
			continue
		}
		typ, named := spec.Type.(*ast.Ident)
		if literal, ok := spec.Values[0].(*ast.BasicLit); ok && named && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value)
			constants[typ.Name] = append(constants[typ.Name], text)
		}
	}
	return constants
}

var goName = regexp.MustCompile(`\b[A-Z]\w+`)

// newReflector describes each key by its Go comment, with the names that users write in place of Go's.
func newReflector(t *testing.T, dir, tag string) *jsonschema.Reflector {
	reflector := &jsonschema.Reflector{Anonymous: true, DoNotReference: true, FieldNameTag: tag}
	if err := reflector.AddGoComments("fleetdiff/schemas", "../"+dir); err != nil {
		t.Fatal(err)
	}
	reflector.LookupComment = func(typ reflect.Type, field string) string {
		comment := reflector.CommentMap[strings.TrimSuffix(typ.PkgPath()+"."+typ.Name()+"."+field, ".")]
		if field != "" {
			comment = goName.ReplaceAllStringFunc(comment, func(name string) string {
				if sibling, ok := typ.FieldByName(name); ok && sibling.Tag.Get(tag) != "-" {
					key, _, _ := strings.Cut(sibling.Tag.Get(tag), ",")
					return "`" + key + "`"
				}
				return name
			})
		}
		return strings.Join(strings.Fields(comment), " ")
	}
	return reflector
}
