package schemas

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

func validate(t *testing.T, name string, document []byte) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(name)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(parsed)
}

func validateSettings(t *testing.T, text []byte) error {
	t.Helper()
	var parsed any
	if err := yaml.Unmarshal(text, &parsed); err != nil {
		t.Fatal(err)
	}
	document, err := json.Marshal(parsed)
	if err != nil {
		t.Fatal(err)
	}
	return validate(t, "settings.schema.json", document)
}

func TestTheSchemaAndTheProgramAgreeOnSettings(t *testing.T) {
	for text, valid := range map[string]bool{
		"# only a comment":                        true,
		"gate:\npuppet:\nignore:":                 true,
		"time_budget: 1h30m":                      true,
		"disable: [salt, terraform]":              true,
		"gate: {allow: [failing, replace]}":       true,
		"gate: {max_fleet_percent: 12.5}":         true,
		"reclass: {options: {a: [1]}}":            true,
		"ignore: [{address: 'File[/etc/motd]'}]":  true,
		"salt: {pillar_roots: {base: [a, b]}}":    true,
		"terraform: {roots: [a, {path: b}]}":      true,
		"puppet: {settings: {strict: true}}":      true,
		"terraform: {roots: [{name: b}]}":         false,
		"puppet: {compiler: cold}":                false,
		"commands: [{name: a}]":                   false,
		"gates: {}":                               false,
		"gate: {allow: [everything]}":             false,
		"gate: {max_fleet_percent: 101}":          false,
		"gate: {protected_targets: db*}":          false,
		"disable: [ansible]":                      false,
		"time_budget: soon":                       false,
		"ignore: [{address: a, parameters: [b]}]": false,
	} {
		if _, err := config.Parse(config.FileName, []byte(text)); (err == nil) != valid {
			t.Errorf("the program on %q: %v", text, err)
		}
		if err := validateSettings(t, []byte(text)); (err == nil) != valid {
			t.Errorf("the schema on %q: %v", text, err)
		}
	}
}

func TestTheProjectsOwnSettingsFilesAreValid(t *testing.T) {
	found := 0
	err := filepath.WalkDir(filepath.Join(testenv.Root(), "examples"),
		func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !slices.Contains(config.FileNames, entry.Name()) {
				return err
			}
			found++
			text, err := os.ReadFile(path)
			if err := validateSettings(t, text); err != nil {
				t.Errorf("%s: %v", path, err)
			}
			return err
		})
	if err != nil || found == 0 {
		t.Fatalf("found %d settings files: %v", found, err)
	}
}

func TestRealReportsAreValid(t *testing.T) {
	report := testenv.Fleetdiff(t, t.TempDir(), nil, "demo", "--format", "json").Stdout
	if err := validate(t, "report.schema.json", []byte(report)); err != nil {
		t.Error(err)
	}
	if validate(t, "report.schema.json", []byte(strings.Replace(report, `"changed",`, `"different",`, 1))) == nil {
		t.Error("a state that does not exist was accepted")
	}
}
