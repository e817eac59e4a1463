package puppet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/internal/value"
)

// A catalog is what fleetdiff keeps of one of Puppet's.
type catalog struct {
	name      string
	resources []resource
	// containers maps an address to the classes and defined types that hold it.
	containers map[string][]string
}

type resource struct {
	typ, address string
	// defined is set for an instance of a defined type, where the catalog says so.
	defined    bool
	exported   bool
	parameters *value.Value
}

var noParameters = value.NewMap(nil)

// isWrapper knows where Puppet 3 and Puppet Server's v4 endpoint put a catalog.
func isWrapper(key string) bool { return key == "data" || key == "catalog" }

func decodeCatalog(decoder *value.JSONDecoder) (*catalog, error) {
	read := &catalog{containers: map[string][]string{}}
	hasResources := false
	var member func(key string) error
	member = func(key string) (err error) {
		switch {
		case isWrapper(key) && decoder.PeekKind() == '{' && decoder.StackDepth() == 1:
			return decoder.Members(member)
		case key == "name" || key == "certname":
			read.name, err = decoder.ReadText()
			return err
		case key == "resources":
			hasResources = decoder.PeekKind() == '['
			return decoder.Elements(func() error { return read.decodeResource(decoder) })
		case key == "edges" && decoder.PeekKind() == '[':
			return decoder.Elements(func() error { return read.decodeEdge(decoder) })
		}
		return decoder.Skip()
	}
	if err := decoder.Members(member); err != nil {
		return nil, err
	}
	if !hasResources {
		return nil, errors.New(`it has no "resources"`)
	}
	seen := make(map[string]bool, len(read.resources))
	for _, resource := range read.resources {
		if seen[resource.address] {
			return nil, fmt.Errorf("it lists %s twice", resource.address)
		}
		seen[resource.address] = true
	}
	return read, nil
}

func (c *catalog) decodeResource(decoder *value.JSONDecoder) error {
	var read resource
	var title string
	var titled bool
	var sensitive *value.Value
	err := decoder.Members(func(key string) (err error) {
		switch key {
		case "type":
			read.typ, err = decoder.ReadText()
		case "title":
			titled = decoder.PeekKind() != 'n'
			title, err = decoder.ReadText()
		case "kind":
			var kind []byte
			kind, err = decoder.ReadValue()
			read.defined = string(kind) == `"defined_type"`
		case "parameters":
			read.parameters, err = decoder.ReadTree()
		case "sensitive_parameters":
			sensitive, err = decoder.ReadTree()
		default:
			err = decoder.Skip()
		}
		return err
	})
	if err != nil {
		return err
	}
	if read.parameters == nil || read.parameters.Is(value.Null) {
		read.parameters = noParameters
	}
	if read.typ == "" || !titled || !read.parameters.Is(value.Map) {
		return fmt.Errorf("resource %d needs a type, a title, and a map as its parameters", len(c.resources)+1)
	}
	read.address, read.parameters = read.typ+"["+title+"]", value.MapItems(read.parameters, fromRichData)
	for _, name := range sensitive.Elements() {
		read.hide(name.Str())
	}
	c.resources = append(c.resources, read)
	return nil
}

func (c *catalog) decodeEdge(decoder *value.JSONDecoder) error {
	var source, target string
	err := decoder.Members(func(key string) (err error) {
		switch key {
		case "source":
			source, err = decoder.ReadText()
		case "target":
			target, err = decoder.ReadText()
		default:
			err = decoder.Skip()
		}
		return err
	})
	if source != "" && !strings.HasPrefix(source, "Stage[") && !slices.Contains(c.containers[target], source) {
		c.containers[target] = append(c.containers[target], source)
	}
	return err
}
