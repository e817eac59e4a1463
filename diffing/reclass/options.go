package reclass

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"fleetdiff/internal/git"
	"fleetdiff/internal/pyregexp"
	"fleetdiff/internal/value"
)

const configName = "reclass-config.yml"

// options are those of reclass-config.yml, under reclass's own names.
type options struct {
	StorageType      string `yaml:"storage_type"`
	InventoryBaseURI string `yaml:"inventory_base_uri"`
	NodesURI         string `yaml:"nodes_uri"`
	ClassesURI       string `yaml:"classes_uri"`

	AllowNoneOverride   bool `yaml:"allow_none_override"`
	AllowScalarOverDict bool `yaml:"allow_scalar_over_dict"`
	AllowScalarOverList bool `yaml:"allow_scalar_over_list"`
	AllowDictOverScalar bool `yaml:"allow_dict_over_scalar"`
	AllowListOverScalar bool `yaml:"allow_list_over_scalar"`

	StrictConstants          bool `yaml:"strict_constant_parameters"`
	IgnoreOverwrittenMissing bool `yaml:"ignore_overwritten_missing_references"`
	IgnoreFailedNode         bool `yaml:"inventory_ignore_failed_node"`
	IgnoreFailedRender       bool `yaml:"inventory_ignore_failed_render"`
	GroupErrors              bool `yaml:"group_errors"`

	IgnoreClassNotFound       bool       `yaml:"ignore_class_notfound"`
	IgnoreClassNotFoundRegexp stringList `yaml:"ignore_class_notfound_regexp"`
	ComposeNodeName           bool       `yaml:"compose_node_name"`
	ClassMappings             []string   `yaml:"class_mappings"`
	ClassMappingsMatchPath    bool       `yaml:"class_mappings_match_path"`
	ScalarParameters          string     `yaml:"scalar_parameters"`
	AutomaticParameters       bool       `yaml:"automatic_parameters"`
	DefaultEnvironment        string     `yaml:"default_environment"`

	Delimiter          string    `yaml:"delimiter"`
	Escape             string    `yaml:"escape_character"`
	OverridePrefix     string    `yaml:"dict_key_override_prefix"`
	ConstantPrefix     string    `yaml:"dict_key_constant_prefix"`
	ReferenceSentinels [2]string `yaml:"reference_sentinels"`
	ExportSentinels    [2]string `yaml:"export_sentinels"`
}

// printingOptions change how the reclass command prints, and nothing that a node gets.
var printingOptions = []string{"output", "pretty_print", "no_refs", "ignore_class_notfound_warning"}

type stringList []string

func (l *stringList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = []string{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// loadOptions reads the options of the inventory in dir; overrides win over the file.
func loadOptions(tree *git.Tree, dir string, overrides map[string]any) (*options, error) {
	o := &options{
		StorageType: "yaml_fs", NodesURI: "nodes", ClassesURI: "classes", DefaultEnvironment: "base",
		StrictConstants: true, IgnoreOverwrittenMissing: true, GroupErrors: true, AutomaticParameters: true,
		IgnoreClassNotFoundRegexp: []string{".*"},
		Delimiter:                 ":", Escape: `\`, OverridePrefix: "~", ConstantPrefix: "=",
		ReferenceSentinels: [2]string{"${", "}"}, ExportSentinels: [2]string{"$[", "]"},
	}
	name := path.Join(dir, configName)
	data, err := tree.ReadFile(name)
	if err == nil {
		err = o.apply(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		if data, err = yaml.Marshal(map[string]any{key: overrides[key]}); err == nil {
			err = o.apply(data)
		}
		if lineErr, ok := errors.AsType[*value.LineError](err); ok {
			err = errors.New(lineErr.Message)
		}
		if err != nil {
			return nil, fmt.Errorf("reclass.options: %w", err)
		}
	}
	return o, o.settle(dir)
}

func (o *options) apply(data []byte) error {
	root, err := value.ParseYAML(data)
	if err != nil || root == nil || root.Tag == "!!null" {
		return err
	}
	if root.Kind != yaml.MappingNode {
		return value.ErrorAt(root, "expected a map of options")
	}
	fields := map[string]any{}
	for field, content := range reflect.ValueOf(o).Elem().Fields() {
		fields[field.Tag.Get("yaml")] = content.Addr().Interface()
	}
	for i := 0; i < len(root.Content); i += 2 {
		key, content := root.Content[i], root.Content[i+1]
		switch field := fields[key.Value]; {
		case slices.Contains(printingOptions, key.Value):
		case field == nil:
			return value.ErrorAt(key,
				"fleetdiff does not support the reclass option %q, and will not guess what it does",
				key.Value)
		case value.CheckYAMLKeys(content) != nil || content.Decode(field) != nil:
			return value.ErrorAt(key, "the value of the reclass option %q has the wrong type", key.Value)
		}
	}
	return nil
}

// settle checks the options, and makes their folders relative to the repository.
func (o *options) settle(dir string) error {
	if o.StorageType != "yaml_fs" {
		return fmt.Errorf("fleetdiff supports only the reclass storage_type yaml_fs, not %q", o.StorageType)
	}
	if slices.Contains([]string{o.Delimiter, o.Escape, o.OverridePrefix, o.ConstantPrefix,
		o.ReferenceSentinels[0], o.ReferenceSentinels[1], o.ExportSentinels[0], o.ExportSentinels[1]}, "") {
		return errors.New("reclass's delimiter, escape character, prefixes and sentinels must not be empty")
	}
	if strings.EqualFold(o.ScalarParameters, "false") {
		o.ScalarParameters = ""
	}
	// An absolute base says where the master keeps its copy of this very folder.
	base := path.Clean(o.InventoryBaseURI)
	if !path.IsAbs(base) {
		dir = path.Join(dir, base)
	}
	for _, uri := range []*string{&o.NodesURI, &o.ClassesURI} {
		relative := strings.TrimPrefix(*uri, base+"/")
		if !path.IsAbs(base) {
			relative = *uri
		}
		if path.IsAbs(relative) || !fs.ValidPath(path.Join(dir, relative)) {
			return fmt.Errorf("the reclass folder %q is outside the repository; "+
				"give nodes_uri and classes_uri under reclass.options in .fleetdiff.yml", *uri)
		}
		*uri = path.Join(dir, relative)
	}
	return nil
}

// ignorableClasses returns the pattern of classes that may be missing, or nil.
func (o *options) ignorableClasses(patterns *pyregexp.Set) (*pyregexp.Pattern, error) {
	if !o.IgnoreClassNotFound {
		return nil, nil
	}
	pattern, err := patterns.Compile("^(?:" + strings.Join(o.IgnoreClassNotFoundRegexp, "|") + ")")
	if err != nil {
		return nil, fmt.Errorf("ignore_class_notfound_regexp: %w", err)
	}
	return pattern, nil
}
