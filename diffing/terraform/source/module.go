package source

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/terraform/syntax"
)

// A module is the configuration files of one folder.
type module struct {
	dir   string
	files []syntax.File
	// declared holds blocks and locals by the name that refers to them, such as
	// var.size or aws_instance.web. Override files give a name several.
	declared map[string][]declaration
	// calls holds the folder of each local module call, as the code spells it.
	calls map[string]string
	// urls holds the sources of the other calls.
	urls []string

	hasBackend, hasProvider, needsVariables bool
	// reads lists the paths that the module's expressions name.
	reads func() []read
	// stateReaders lists its terraform_remote_state data sources.
	stateReaders func() []string
}

func newModule(dir string) *module {
	m := &module{dir: dir, declared: map[string][]declaration{}, calls: map[string]string{}}
	m.reads, m.stateReaders = sync.OnceValue(m.findReads), sync.OnceValue(m.findStateReaders)
	return m
}

// text returns the code in a range of one of the module's files.
func (m *module) text(file string, at hcl.Range) []byte {
	i := slices.IndexFunc(m.files, func(one syntax.File) bool { return one.Path == file })
	return at.SliceBytes(m.files[i].Text)
}

// A declaration is a block, or else one attribute of a locals block or variable file.
type declaration struct {
	file      string
	block     *hclsyntax.Block
	attribute *hclsyntax.Attribute
}

func (m *module) add(file syntax.File) {
	m.files = append(m.files, file)
	for _, block := range file.Body.Blocks {
		if name := referenceTo(block); name != "" {
			m.declared[name] = append(m.declared[name], declaration{file: file.Path, block: block})
		}
		switch block.Type {
		case "locals":
			for name, attribute := range block.Body.Attributes {
				address := "local." + name
				m.declared[address] = append(m.declared[address], declaration{file: file.Path, attribute: attribute})
			}
		case "terraform":
			for _, inner := range block.Body.Blocks {
				m.hasBackend = m.hasBackend || inner.Type == "backend" || inner.Type == "cloud"
			}
		case "provider":
			m.hasProvider = true
		case "variable":
			m.needsVariables = m.needsVariables || block.Body.Attributes["default"] == nil
		case "module":
			if from, _ := moduleSource(block); isLocalSource(from) && len(block.Labels) == 1 {
				name := block.Labels[0]
				for m.calls[name] != "" { // an override file calls it again; both count as inputs
					name += " "
				}
				m.calls[name] = path.Join(m.dir, strings.ReplaceAll(from, `\`, "/"))
			} else {
				m.urls = append(m.urls, from)
			}
		}
	}
}

// moduleSource returns where a module block takes its code from, unless an expression decides that.
func moduleSource(block *hclsyntax.Block) (from string, known bool) {
	if attribute := block.Body.Attributes["source"]; attribute != nil {
		return syntax.LiteralText(attribute.Expr)
	}
	return "", true
}

func isLocalSource(from string) bool {
	first, _, _ := strings.Cut(strings.ReplaceAll(from, `\`, "/"), "/")
	return first == "." || first == ".."
}

// referenceTo returns the name by which expressions refer to a block.
func referenceTo(block *hclsyntax.Block) string {
	labels := strings.Join(block.Labels, ".")
	switch block.Type {
	case "resource":
		return labels
	case "variable":
		return "var." + labels
	case "data", "ephemeral", "action", "module", "output", "provider", "check":
		return block.Type + "." + labels
	case "moved", "import", "removed":
		// These count as part of the resource that they are about.
		for _, key := range []string{"to", "from"} {
			if attribute := block.Body.Attributes[key]; attribute != nil {
				traversal, _ := hcl.AbsTraversalForExpr(attribute.Expr)
				return strings.Join(syntax.ReferenceNames(traversal), ".")
			}
		}
	}
	return ""
}
