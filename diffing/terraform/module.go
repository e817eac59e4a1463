package terraform

import (
	"errors"
	"path"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/internal/git"
)

// A module is the configuration files of one folder.
type module struct {
	dir   string
	files []moduleFile
	// declared holds blocks and locals by the name that refers to them, such as
	// var.size or aws_instance.web. Override files give a name several.
	declared map[string][]declaration
	// calls holds the folder of each local module call, as the code spells it.
	calls map[string]string

	hasBackend, hasProvider, needsVariables bool
	// reads lists the paths that the module's expressions name.
	reads func() []read
}

type moduleFile struct {
	path string
	*source
}

// A declaration is a block, or else one attribute of a locals block or variable file.
type declaration struct {
	file      string
	block     *hclsyntax.Block
	attribute *hclsyntax.Attribute
}

// A codebase is the modules of one tree, by folder; the top folder is ".".
type codebase struct {
	tree    *git.Tree
	parser  *parser
	modules map[string]*module
}

func loadCodebase(tree *git.Tree, p *parser) (*codebase, error) {
	code := &codebase{tree: tree, parser: p, modules: map[string]*module{}}
	var files []git.File
	for _, file := range tree.Under("") {
		if file.Readable() && isConfigFile(file.Path) && !hasFolder(file.Path, ".terraform") &&
			code.realDir(path.Dir(file.Path)) == path.Dir(file.Path) {
			files = append(files, file)
		}
	}
	parsed, err := p.parse(tree, files)
	if err != nil {
		return nil, errors.Join(errors.New("reading the Terraform code"), err)
	}
	for _, file := range parsed {
		dir := path.Dir(file.path)
		m := code.modules[dir]
		if m == nil {
			m = &module{dir: dir, declared: map[string][]declaration{}, calls: map[string]string{}}
			m.reads = sync.OnceValue(m.findReads)
			code.modules[dir] = m
		}
		m.add(file)
	}
	return code, nil
}

// realDir resolves symlinks, as the programs do for a module's folder.
func (c *codebase) realDir(dir string) string {
	if resolved, inside := c.tree.RealPath(dir); inside {
		return path.Clean(resolved)
	}
	return dir
}

func (m *module) add(file moduleFile) {
	m.files = append(m.files, file)
	for _, block := range file.body.Blocks {
		if name := referenceTo(block); name != "" {
			m.declared[name] = append(m.declared[name], declaration{file: file.path, block: block})
		}
		switch block.Type {
		case "locals":
			for name, attribute := range block.Body.Attributes {
				address := "local." + name
				m.declared[address] = append(m.declared[address], declaration{file: file.path, attribute: attribute})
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
			}
		}
	}
}

// moduleSource returns where a module block takes its code from, unless an expression decides that.
func moduleSource(block *hclsyntax.Block) (from string, known bool) {
	if attribute := block.Body.Attributes["source"]; attribute != nil {
		return literalText(attribute.Expr)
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
	case "data", "ephemeral", "action", "module", "output":
		return block.Type + "." + labels
	case "moved", "import", "removed":
		// These count as part of the resource that they are about.
		for _, key := range []string{"to", "from"} {
			if attribute := block.Body.Attributes[key]; attribute != nil {
				traversal, _ := hcl.AbsTraversalForExpr(attribute.Expr)
				return strings.Join(referenceNames(traversal), ".")
			}
		}
	}
	return ""
}

// reach returns a module and all the local modules that it calls, at any depth.
func (c *codebase) reach(dir string) []*module {
	var found []*module
	seen := map[string]bool{}
	for todo := []string{dir}; len(todo) > 0; todo = todo[1:] {
		m := c.modules[c.realDir(todo[0])]
		if m == nil || seen[m.dir] {
			continue
		}
		seen[m.dir], found = true, append(found, m)
		for _, called := range m.calls {
			todo = append(todo, called)
		}
	}
	return found
}

// filesIn returns the files directly in dir.
func (c *codebase) filesIn(dir string) []git.File {
	var files []git.File
	for _, file := range c.tree.Under(dir) {
		if file.Readable() && path.Dir(file.Path) == dir {
			files = append(files, file)
		}
	}
	return files
}

// hasFolder reports whether one of the folders on the way to name has one of the given names.
func hasFolder(name string, folders ...string) bool {
	for _, folder := range folders {
		if strings.Contains("/"+name+"/", "/"+folder+"/") {
			return true
		}
	}
	return false
}
