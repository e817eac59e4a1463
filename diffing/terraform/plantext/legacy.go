package plantext

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/internal/value"
)

// Terraform 0.11 and earlier print a resource as flat keys, such as disk.0.size.
var (
	legacyHeading = regexp.MustCompile(`^(-/\+|\+/-|[-+~]|<=) +((?:module\.[\w-]+\.)*(data\.)?` +
		`([A-Za-z][A-Za-z0-9-]*_[\w-]+|external|http)\.[\w-]+(?:\[\d+\]|\.\d+)?)` +
		`((?: \((?:new resource required|tainted|deposed)\))*)$`)
	legacyAttribute = regexp.MustCompile(`^([^\s"][^"]*?): +((?:"|<computed>|<sensitive>).*)$`)
	wholeNumber     = regexp.MustCompile(`^(?:0|-?[1-9]\d{0,6})$`)
)

// maxLegacyIndex tells a list's indexes from the hashes that a set has in their place.
const maxLegacyIndex = 1000

// A flatNode is one level of a resource's flat keys.
type flatNode struct {
	sides    value.Pair
	children map[string]*flatNode
	// isMap is set by a key ending in %: what follows is one key, whatever dots it has.
	isMap bool
}

// readLegacyResource reads one resource, if one starts at the next line.
func (p *textPlan) readLegacyResource() bool {
	line := p.peek()
	if line == "" || strings.IndexByte("-+~<", line[0]) < 0 {
		return false
	}
	found := legacyHeading.FindStringSubmatch(line)
	if found == nil {
		return false
	}
	actions, reason := symbolActions[found[1]], ""
	planned := &engine.Planned{Type: found[4]}
	item := engine.Item{Address: found[2], Planned: planned}
	if strings.Contains(found[5], "tainted") {
		reason = "replace_because_tainted"
	}
	if strings.Contains(found[5], "deposed") {
		item.Address += " (deposed)"
	}
	planitem.SetAction(planned, actions, reason)
	top := &flatNode{}
	for p.next++; p.next < len(p.lines); p.next++ {
		if attribute := legacyAttribute.FindStringSubmatch(p.peek()); attribute != nil && attribute[1] != "Error" {
			p.readLegacyAttribute(top, planned, attribute[1], attribute[2])
		} else if p.peek() != "" {
			break
		}
	}
	sides := top.values()
	switch planned.Action {
	case report.Create:
		item.Value = sides.After
	case report.Update, report.Replace:
		planned.Prior, item.Value = sides.Before, sides.After
	}
	if actions == "read" {
		planned.Subject = engine.DeferredRead
	} else if found[3] != "" {
		return true
	}
	p.Items = append(p.Items, item)
	return true
}

func (p *textPlan) readLegacyAttribute(node *flatNode, planned *engine.Planned, key, text string) {
	sides, rest := p.legacyValues(text)
	var path []string
	for more := true; more && len(path) < value.MaxDepth; {
		step := key
		if more = false; !node.isMap {
			step, key, more = strings.Cut(key, ".")
		}
		if !more && (step == "%" || step == "#") {
			node.isMap = step == "%"
			if sides.After.Is(value.Unknown) {
				node.sides.After = sides.After
			}
			sides = node.sides
			break
		}
		if node.children == nil {
			node.children = map[string]*flatNode{}
		}
		node.children[step] = cmp.Or(node.children[step], &flatNode{})
		node, path = node.children[step], append(path, step)
	}
	node.sides = sides
	// Every replacement says this of its id, which is the effect and not the cause.
	if strings.HasSuffix(rest, "(forces new resource)") && !slices.Equal(path, []string{"id"}) {
		planned.ReplacePaths = append(planned.ReplacePaths, path)
	}
}

func (p *textPlan) legacyValues(text string) (sides value.Pair, rest string) {
	if strings.HasPrefix(text, "<sensitive>") {
		sides.Before, sides.After = p.hidden(strings.HasSuffix(text, ")") || !strings.Contains(text, "=>"))
		return sides, text
	}
	sides.After, rest = legacyValue(text)
	if after, changes := strings.CutPrefix(strings.TrimSpace(rest), "=>"); changes {
		sides.Before = sides.After
		sides.After, rest = legacyValue(strings.TrimSpace(after))
	}
	// A reference that could not be resolved yet is printed as it was written.
	written := sides.After.Str()
	if strings.Contains(written, "${") && !value.Equal(sides.Before, sides.After) && unresolved.MatchString(written) {
		sides.After = value.NotKnown
	}
	return sides, rest
}

// unresolved tells Terraform's own references from a shell's ${name} and a policy's ${aws:username}.
var unresolved = regexp.MustCompile(`\$\{\s*[\w-]+[.(]`)

func legacyValue(text string) (*value.Value, string) {
	if !strings.HasPrefix(text, `"`) {
		return value.NotKnown, strings.TrimPrefix(text, "<computed>")
	}
	content, rest := quotedText(text)
	switch {
	case content == "": // how an absent attribute is printed
		return nil, rest
	case wholeNumber.MatchString(content):
		return value.NewNumber(content), rest
	}
	return value.NewString(content), rest
}

func (n *flatNode) values() value.Pair {
	if len(n.children) == 0 {
		return n.sides
	}
	keys := slices.SortedFunc(maps.Keys(n.children), func(a, b string) int {
		return cmp.Or(len(a)-len(b), strings.Compare(a, b))
	})
	before, after := map[string]*value.Value{}, map[string]*value.Value{}
	isList := !n.isMap
	for i, key := range keys {
		sides := n.children[key].values()
		index, err := strconv.Atoi(strings.TrimPrefix(key, "~"))
		inSet := err == nil && index > maxLegacyIndex
		// A list with gaps stays a map, so that its indexes stay right.
		isList = isList && err == nil && (index == i || inSet)
		if inSet && sides.Before != nil && !value.Equal(sides.Before, sides.After) && isZero(sides.After) {
			sides.After = nil // a set's element is removed by setting all its attributes to zero
		}
		if sides.Before != nil {
			before[key] = sides.Before
		}
		if sides.After != nil {
			after[key] = sides.After
		}
	}
	return value.Pair{Before: collect(keys, before, isList), After: cmp.Or(n.sides.After, collect(keys, after, isList))}
}

func collect(keys []string, members map[string]*value.Value, isList bool) *value.Value {
	if len(members) == 0 {
		return nil
	}
	if !isList {
		return value.NewMap(members)
	}
	var items []*value.Value
	for _, key := range keys {
		if members[key] != nil {
			items = append(items, members[key])
		}
	}
	return value.NewList(items...)
}

func isZero(v *value.Value) bool {
	return v == nil || v.Text == "0" || v.Text == "false" ||
		len(v.Items) > 0 && !slices.ContainsFunc(v.Items, func(item *value.Value) bool { return !isZero(item) })
}
