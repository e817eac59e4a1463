package reclass

import (
	"fmt"
)

// expandName resolves the references in a class name: against the includer's
// earlier classes, or else the node's. Each must be a literal that is set once.
func (w *walker) expandName(written string, by *source, first int) (string, error) {
	w.personal = true
	pieces, err := w.parseTemplate(written)
	if err != nil {
		return "", err
	}
	var scopes [][]*node
	if by != nil || w.settled < 0 {
		scopes = append(scopes, parametersOf(w.steps[first:]))
	}
	if w.settled >= 0 {
		scopes = append(scopes, append(parametersOf(w.steps[:w.settled]), w.preset()))
	}
	var name string
	var undefined bool
	for _, scope := range scopes {
		if name, undefined, err = w.literalText(pieces, scope); !undefined {
			break
		}
	}
	return name, err
}

func (o *options) literalText(pieces []piece, scope []*node) (text string, undefined bool, err error) {
	for _, p := range pieces {
		if p.isLiteral() {
			text += p.text
			continue
		}
		path := p.path
		if p.nested != nil {
			inner, undefined, err := o.literalText(p.nested, scope)
			if err != nil {
				return "", undefined, err
			}
			path = o.splitPath(inner)
		}
		var found []*node
		for _, n := range scope {
			if n = n.at(path); n != nil {
				found = append(found, n)
			}
		}
		if len(found) == 0 {
			return "", true, fmt.Errorf("no earlier class sets `%s`", p.text)
		}
		if len(found) > 1 || found[0].kind != scalar {
			return "", false, fmt.Errorf("reclass needs `%s` to be a literal that only one class sets", p.text)
		}
		text += found[0].fixed.Load().PythonText()
	}
	return text, false, nil
}

// at follows keys through the dicts of one file.
func (n *node) at(path []string) *node {
	for i := 0; n != nil && i < len(path); i++ {
		n = n.child(path[i])
	}
	return n
}
