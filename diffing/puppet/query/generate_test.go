package query_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generated query, or a part of one, is spelled in the array form, and in PQL if that has words for it.
type generated struct {
	array list
	pql   string
}

type generator struct {
	*rand.Rand
	hosts []host
}

var (
	entities = []string{"resources", "resources", "inventory", "inventory", "nodes", "facts", "fact_contents"}
	// columns can be extracted. The plain ones come first, and rows can be ordered by those.
	columns = map[string][]string{
		"resources": {"certname", "type", "title", "exported", "file", "line", "environment", "parameters",
			"parameters.port", "parameters.odd", "parameters.odd.z"},
		"inventory": {"certname", "environment", "trusted", "facts.role", "facts.odd", "facts.os.release",
			"facts.rack", "trusted.extensions.pp_role"},
		"nodes":         {"certname", "facts_environment", "catalog_environment"},
		"facts":         {"certname", "name", "value", "environment"},
		"fact_contents": {"certname", "name", "value", "path"},
	}
	dotted = map[string][]string{
		"resources": {"parameters.port", "parameters.site", "parameters.odd", "parameters.odd.z", "parameters.odd[0]",
			"parameters.odd.7", "parameters.host_aliases", "parameters.host_aliases[1]", "parameters.absent"},
		"inventory": {"facts.role", "facts.cores", "facts.load", "facts.virtual", "facts.rack", "facts.odd",
			"facts.odd.z", "facts.odd[0]", "facts.os.family", "facts.os.release",
			"facts.disks[1].size", "facts.disks.0.size",
			`facts."with.dot"`, "facts.absent.below", "trusted.extensions.pp_role", "trusted.absent"},
	}
	literals = list{"web", "db", "ams", "80", "2", "Debian", "", "é\"\\\n", 0, 1, 2, 4, 50, 80, 100, 2.5, true, false}
	patterns = []string{"^web", "b$", "ams|nyc", `\d+`, "^[a-z]+[0-4]", "(?i)^WEB", "^.{2,3}$", "[[:upper:]]", `": `,
		`\.org\Z`, "^(db|lb)", `\yweb\y`, "8", "::", "^$", ".", `\\.`}
	factNames = list{"role", "cores", "rack", "odd", "os", "disks", "virtual", "load", "with.dot", "absent"}
	paths     = []list{{"role"}, {"cores"}, {"os", "family"}, {"disks", 0, "size"}, {"disks", "0", "size"}, {"odd", 0},
		{"odd", "7"}, {"os"}}
)

func (g generator) test(operator string, field any, literal any) generated {
	name, plain := field.(string)
	switch {
	case !plain:
		return generated{array: list{operator, field, literal}}
	case operator == "in":
		return generated{list{"in", name, list{"array", literal}}, fmt.Sprintf("%s in %s", name, encode(literal))}
	case operator == "null?":
		words := map[any]string{true: " is null", false: " is not null"}
		return generated{list{operator, name, literal}, name + words[literal]}
	}
	spelled := string(encode(literal))
	if text, ok := literal.(string); ok && !strings.Contains(text, "\n") && g.IntN(2) == 0 {
		spelled = "'" + text + "'"
	}
	return generated{list{operator, name, literal}, name + " " + operator + " " + spelled}
}

func (g generator) textTest(field string, values ...any) generated {
	switch g.IntN(5) {
	case 0:
		return g.test("~", field, pick(g.Rand, patterns...))
	case 1:
		return g.test("in", field, list{pick(g.Rand, values...), pick(g.Rand, values...)})
	}
	return g.test("=", field, pick(g.Rand, values...))
}

func (g generator) inequality() string { return pick(g.Rand, "<", "<=", ">", ">=") }

func (g generator) jsonTest(field string) generated {
	switch n := g.IntN(9); {
	case n == 0 && !strings.Contains(field, "["):
		return g.test("null?", field, g.IntN(2) == 0)
	case n == 1 || n == 2:
		return g.test("~", field, pick(g.Rand, patterns...))
	case n == 3 && field != "value":
		return g.test(g.inequality(), field, pick[any](g.Rand, "m", "80", 1))
	case n == 3:
		return g.test("in", field, list{pick(g.Rand, literals...), pick(g.Rand, literals...)})
	case n == 4:
		return g.test(g.inequality(), field, pick[any](g.Rand, 1, 2.5, 4, 80))
	case n == 5:
		return g.test("=", field, pick(g.Rand, list{"web"}, list{"db", "web"}, list{80}))
	}
	return g.test("=", field, pick(g.Rand, literals...))
}

func (g generator) resourceTest() generated {
	switch g.IntN(10) {
	case 0, 1:
		return g.textTest("type", "Class", "File", "Lb::Member", "Sshkey", "class")
	case 2:
		return g.textTest("title", "Base", "Role::Web", "web-0", "db-1")
	case 3:
		return g.test(pick(g.Rand, "=", "~"), pick(g.Rand, "tag", "tags"),
			pick(g.Rand, "web", "WEB", "pool::a", "pool"))
	case 4:
		return g.test("=", "exported", g.IntN(3) > 0)
	case 5:
		return pick(g.Rand, g.test(g.inequality(), "line", 15), g.test("null?", "line", true),
			g.textTest("file", "modules/web/manifests/init.pp"))
	case 6:
		return g.test("=", list{"parameter", pick(g.Rand, "port", "odd", "host_aliases")}, pick(g.Rand, oddValues...))
	}
	return g.jsonTest(pick(g.Rand, dotted["resources"]...))
}

func (g generator) leaf(entity string) generated {
	switch n := g.IntN(12); {
	case n == 0:
		return g.textTest("certname", pick(g.Rand, g.hosts...).name, pick(g.Rand, g.hosts...).name)
	case n == 1 || entity == "nodes" && n < 6:
		return g.test(pick(g.Rand, "=", g.inequality()), list{"fact", pick(g.Rand, factNames...)},
			pick(g.Rand, 1, 2, 4))
	case entity == "nodes":
		return pick(g.Rand,
			g.test(pick(g.Rand, "=", "~"), list{"fact", pick(g.Rand, factNames...)}, pick(g.Rand, "web", "2")),
			g.test("null?", "deactivated", true), g.textTest("catalog_environment", "production", "test"),
			g.subquery(entity, 0))
	case entity == "resources":
		return g.resourceTest()
	case entity == "inventory" && n == 2:
		return g.test(pick(g.Rand, "=", "~"), pick(g.Rand, `facts.mounts.match("/.+").fs`, `facts.match("r.le")`),
			pick(g.Rand, "xfs", "web"))
	case entity == "inventory":
		return g.jsonTest(pick(g.Rand, dotted[entity]...))
	case entity == "fact_contents" && n < 5:
		return g.test("=", "path", pick(g.Rand, paths...))
	case entity == "fact_contents" && n == 5:
		return g.test("~>", "path", pick(g.Rand, list{"disks", ".*", "^s"}, list{"o", pick(g.Rand, "0", "7")},
			list{"^r"}, list{"mounts", "/.", "fs"}))
	case n < 8:
		return g.textTest("name", factNames...)
	}
	return g.jsonTest("value")
}

// around is format with the PQL of the parts, unless one of them has none.
func around(format string, parts ...generated) string {
	var texts list
	for _, part := range parts {
		if part.pql == "" {
			return ""
		}
		texts = append(texts, part.pql)
	}
	return fmt.Sprintf(format, texts...)
}

func (g generator) subquery(outer string, depth int) generated {
	entity := pick(g.Rand, entities...)
	inner := g.condition(entity, depth)
	switch n := g.IntN(5); {
	case n < 2 && (outer != "resources" || entity == "nodes"):
		return generated{list{"subquery", entity, inner.array}, around(entity+" { %s }", inner)}
	case n == 2:
		selected := list{"select_" + entity, inner.array}
		return generated{array: list{"in", "certname", list{"extract", "certname", selected}}}
	case n == 3 && entity == "facts":
		return generated{list{"in", "certname", list{"from", entity, list{"extract", list{"value"}, inner.array}}},
			around("certname in facts[value] { %s }", inner)}
	}
	return generated{list{"in", "certname", list{"from", entity, list{"extract", list{"certname"}, inner.array}}},
		around("certname in "+entity+"[certname] { %s }", inner)}
}

func (g generator) condition(entity string, depth int) generated {
	switch n := g.IntN(10); {
	case depth == 0 || n < 3:
		return g.leaf(entity)
	case n < 5:
		inner := g.condition(entity, depth-1)
		return generated{list{"not", inner.array}, around("!(%s)", inner)}
	case n == 5:
		return g.subquery(entity, depth-1)
	}
	operator, a, b := pick(g.Rand, "and", "or"), g.condition(entity, depth-1), g.condition(entity, depth-1)
	return generated{list{operator, a.array, b.array}, around("(%s "+operator+"\n%s)", a, b)}
}

// query also reports whether PuppetDB's order of rows is fixed.
func (g generator) query() (q generated, ordered bool) {
	entity := pick(g.Rand, entities...)
	where := g.condition(entity, g.IntN(4))
	var fields []string
	for _, i := range g.Perm(len(columns[entity]))[:1+g.IntN(3)] {
		fields = append(fields, columns[entity][i])
	}
	extracted, spelled := list{}, strings.Join(fields, ", ")
	for _, field := range fields {
		extracted = append(extracted, field)
	}
	switch n := g.IntN(10); {
	case n == 0:
		return generated{list{"from", entity, where.array}, around(entity+" { %s }", where)}, false
	case n < 3:
		function := list{"function", "count"}
		if entity == "resources" {
			function = pick(g.Rand, function,
				list{"function", pick(g.Rand, "count", "sum", "avg", "min", "max"), "line"})
		}
		call := fmt.Sprintf("%s(%s)", function[1], strings.Trim(fmt.Sprint(function[2:]), "[]"))
		if n == 1 {
			return generated{list{"from", entity, list{"extract", list{function}, where.array}},
				around(entity+"["+call+"] { %s }", where)}, true
		}
		return generated{
			list{"from", entity, list{"extract", append(slices.Clone(extracted), function), where.array,
				append(list{"group_by"}, extracted...)}},
			around(entity+"["+spelled+", "+call+"] { %s group by "+spelled+" }", where)}, false
	}
	q.array = list{"from", entity, list{"extract", extracted, where.array}}
	paging := ""
	if ordered = !strings.Contains(spelled, ".") && g.IntN(3) > 0; ordered {
		var order list
		var words []string
		for _, field := range fields {
			direction := pick(g.Rand, "asc", "desc")
			order, words = append(order, list{field, direction}), append(words, field+" "+direction)
		}
		limit, offset := pick(g.Rand, 1, 5, 1000), g.IntN(3)
		q.array = append(q.array, list{"order_by", order}, list{"limit", limit}, list{"offset", offset})
		paging = fmt.Sprintf("order by %s limit %d offset %d", strings.Join(words, ", "), limit, offset)
	}
	q.pql = around(entity+"["+spelled+"] { %s "+paging+" }", where)
	return q, ordered
}
