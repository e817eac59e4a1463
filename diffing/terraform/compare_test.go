package terraform_test

import (
	"fmt"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform"
	"fleetdiff/diffing/terraform/planfile"
	"fleetdiff/internal/config"
)

// change spells one entry of resource_changes. more is further members of its "change".
func change(address, actions, before, after string, more ...string) string {
	kind, _, _ := strings.Cut(address, ".")
	address, from, moved := strings.Cut(address, " from ")
	outer := ""
	if moved {
		outer = fmt.Sprintf(`"previous_address": %q,`, from)
	}
	return fmt.Sprintf(
		`{"address": %q, %s "mode": "managed", "type": %q, "change": {"actions": ["%s"], "before": %s, "after": %s%s}}`,
		address, outer, kind, strings.ReplaceAll(actions, ",", `","`), before, after,
		strings.Join(append([]string{""}, more...), ","))
}

func plan(changes ...string) string {
	return `{"format_version": "1.2", "resource_changes": [` + strings.Join(changes, ",") + `]}`
}

func TestTwoPlansAreToldApart(t *testing.T) {
	const old, forces = `{"id": "1", "size": 10, "tag": "a"}`, `"replace_paths": [["size"]]`
	idle := change("d.x", "no-op", old, old)
	retag := change("d.x", "update", old, `{"id": "1", "size": 10, "tag": "b"}`)
	shrink := change("d.x", "delete,create", old, `{"size": 5, "tag": "a"}`, forces, `"after_unknown": {"id": true}`)
	remove := change("d.x", "delete", old, "null")
	imports := func(id string) string { return change("d.x", "no-op", old, old, `"importing": {"id": "`+id+`"}`) }
	for name, c := range map[string]struct {
		base, head string
		edits      []string
		counts     string // caused, altered, resolved, pending
		blocks     bool
	}{
		"caused":   {idle, shrink, []string{"caused replace! d.x: size* 10 -> 5"}, "1 0 0 0", true},
		"pending":  {shrink, shrink, []string{"pending replace! d.x: size* 10 -> 5"}, "0 0 0 1", false},
		"resolved": {shrink, idle, []string{"resolved replace d.x: size* 10 -> 5"}, "0 0 1 0", false},
		"another value": {retag, change("d.x", "update", old, `{"id": "1", "size": 10, "tag": "c"}`),
			[]string{`altered update d.x: tag "b" -> "c"`}, "0 1 0 0", false},
		"another attribute": {retag, change("d.x", "update", old, `{"id": "1", "size": 20, "tag": "b"}`),
			[]string{"altered update d.x: size 10 -> 20", `pending update d.x: tag "a" -> "b"`}, "0 1 0 0", false},
		"update becomes replacement": {retag, shrink, []string{"altered replace! d.x: size* 10 -> 5"}, "0 1 0 0",
			true},
		"update becomes deletion":      {retag, remove, []string{"altered delete! d.x"}, "0 1 0 0", true},
		"replacement becomes deletion": {shrink, remove, []string{"altered delete! d.x"}, "0 1 0 0", true},
		"replacement becomes update": {shrink, retag,
			[]string{`altered update d.x: tag "a" -> "b"`, "resolved replace d.x: size* 10 -> 5"}, "0 1 0 0", false},
		"replacement altered": {shrink, strings.Replace(shrink, `5, "tag": "a"`, `5, "tag": "b"`, 1),
			[]string{`altered replace d.x: tag "a" -> "b"`, "pending replace! d.x: size* 10 -> 5"}, "0 1 0 0", false},
		"another object": {shrink, strings.Replace(shrink, `"id": "1"`, `"id": "2"`, 1),
			[]string{"altered replace! d.x: size* 10 -> 5"}, "0 1 0 0", true},
		"time passed between the plans": {change("d.x", "update", `{"seen": 1, "tag": "a"}`, `{"seen": 1, "tag": "b"}`),
			change("d.x", "update", `{"seen": 2, "tag": "a"}`, `{"seen": 2, "tag": "b"}`),
			[]string{`pending update d.x: tag "a" -> "b"`}, "0 0 0 1", false},
		"moved while pending": {retag, strings.Replace(retag, `"d.x",`, `"d.y", "previous_address": "d.x",`, 1),
			[]string{"altered move d.y", `pending update d.y: tag "a" -> "b"`}, "0 1 0 0", false},
		"creation altered, in an empty state": {change("d.x", "create", "null", `{"a": 1, "b": 1}`),
			change("d.x", "create", "null", `{"a": 1, "b": 2}`),
			[]string{"altered create d.x: b 1 -> 2"}, "0 1 0 0", true},
		"forgotten and created": {idle,
			change("d.x", "forget,create", old, `{"id": "1", "size": 5, "tag": "a"}`, forces),
			[]string{"caused forget d.x: size* 10 -> 5"}, "1 0 0 0", false},
		"another object to import": {imports("a"), imports("b"),
			[]string{"altered import d.x", "resolved import d.x"}, "0 1 0 0", false},
		"the same import": {imports("a"), imports("a"), []string{"pending import d.x"}, "0 0 0 1", false},
		"unknown action":  {idle, change("d.x", "shred", old, old), []string{"caused replace! d.x"}, "1 0 0 0", true},
	} {
		t.Run(name, func(t *testing.T) {
			report := reportOn(t, plan(c.head), plan(c.base))
			root := report.Targets[0]
			same(t, "edits", outline(report), c.edits)
			same(t, "counts", fmt.Sprint(root.Changed-root.Altered-root.Resolved, root.Altered, root.Resolved,
				root.Pending), c.counts)
			same(t, "total", root.Total, 1)
			same(t, "blocks", !report.Verdict.Pass, c.blocks)
		})
	}
}

func TestValuesOfAnUpdate(t *testing.T) {
	for name, c := range map[string]struct{ before, after, more, edit string }{
		"case":          {`"true"`, `"TRUE"`, "", `update~ d.x: v "true" -> "TRUE"`},
		"order":         {`[1, 2, 2]`, `[2, 1, 2]`, "", "update~ d.x: v"},
		"other repeats": {`[1, 1, 2]`, `[2, 2, 1]`, "", "update d.x: v"},
		"layout":        {`"{\"a\":1,\"b\":2}"`, `"{\n  \"b\": 2, \"a\": 1}\n"`, "", "update~ d.x: v"},
		"empty":         {`null`, `[]`, "", "update~ d.x: v null -> []"},
		"type":          {`"1"`, `1`, "", `update d.x: v "1" -> 1`},
		"digits": {`9007199254740992`, `9007199254740993`, "",
			"update d.x: v 9007199254740992 -> 9007199254740993"},
		"JSON": {`"{\"a\":{\"b\":1},\"c\":2}"`, `"{\"c\":2,\"a\":{\"b\":3}}"`, "",
			"update d.x: v.a.b 1 -> 3"},
		"JSON in a list": {`[{"p": "{\"a\":1}"}, 0]`, `[{"p": "{\"a\":2}"}, 0]`, "", "update d.x: v[0].p.a 1 -> 2"},
		"block":          {`[{"size": 1, "n": "a"}]`, `[{"size": 2, "n": "a"}]`, "", "update d.x: v[0].size 1 -> 2"},
		"unknown key": {`{"k": "a"}`, `{}`, `"after_unknown": {"v": {"k": true}}`,
			`update d.x: v.k "a" -> (unknown until applied)`},
		"unknown value": {`"a"`, `null`, `"after_unknown": {"v": true}`,
			`update d.x: v "a" -> (unknown until applied)`},
		"secret's case": {`"abc"`, `"ABC"`, `"before_sensitive": {"v": true}`,
			"update d.x: v ‹secret› -> ‹new secret›"},
		"mark":          {`"abc"`, `"abc"`, `"before_sensitive": {}, "after_sensitive": {"v": true}`, "update~ d.x"},
		"nothing shown": {`"abc"`, `"abc"`, "", "update d.x"},
	} {
		t.Run(name, func(t *testing.T) {
			more := strings.FieldsFunc(c.more, func(r rune) bool { return r == 0 })
			report := reportOn(t, plan(change("d.x", "update", `{"v": `+c.before+`}`, `{"v": `+c.after+`}`, more...)),
				"")
			same(t, "edit", outline(report), []string{"caused " + c.edit})
			same(t, "counted", report.Targets[0].Changed, 1)
		})
	}
}

func TestEqualUpdatesGroupByAttribute(t *testing.T) {
	report := reportOn(t, plan(
		change("d.a", "update", `{"n": "a", "k": 1, "s": "x"}`, `{"n": "a", "k": 2, "s": "X"}`),
		change("d.b", "update", `{"n": "b", "k": 1}`, `{"n": "b", "k": 2}`),
		change("d.c", "delete,create", `{"s": "x", "disks": [{"z": 1, "t": 1}, {"z": 2, "t": 1}]}`,
			`{"s": "X", "disks": [{"z": 1, "t": 1}, {"z": 3, "t": 2}]}`,
			`"replace_paths": [["disks", 1, "z"]]`),
		change("d.d", "forget", `{}`, "null"), change("d.e", "delete", `{}`, "null")), "")
	same(t, "edits", outline(report),
		[]string{"caused delete! d.e", `caused replace! d.c: disks[1].z* 2 -> 3; disks[1].t 1 -> 2; s "x" -> "X"`,
			"caused forget d.d", "caused update d.a,d.b: k 1 -> 2", `caused update~ d.a: s "x" -> "X"`})
}

func TestHints(t *testing.T) {
	named := func(name string) string { return `{"name": "` + name + `"}` }
	for name, c := range map[string]struct {
		plan       string
		says, mute string
	}{
		"removed from a list": {plan(change("d.x[0]", "update", named("a"), named("b")),
			change("d.x[1]", "delete", named("b"), "null")), "taken from the middle", "rename"},
		"inserted, in modules": {plan(change("module.m[0].d.x", "update", named("a"), named("b")),
			change("module.m[1].d.x", "create", "null", named("a"))),
			"put in the middle", "rename"},
		"grown and edited": {plan(change("d.x[0]", "update", named("a"), named("b")),
			change("d.x[1]", "create", "null", named("b"))), "create", "shift"},
		"renamed": {plan(change("d.old", "delete", `{"id": "1", "name": "a"}`, "null"),
			change("d.other", "create", "null", named("b")),
			change("d.new", "create", "null", named("a"), `"after_unknown": {"id": true}`)), "rename to d.new",
			"shift"},
		"another type": {plan(change("d.old", "delete", named("a"), "null"),
			change("e.new", "create", "null", named("a"))), "delete", "rename"},
	} {
		t.Run(name, func(t *testing.T) {
			text := printed(reportOn(t, c.plan, ""))
			holds(t, text, c.says)
			lacks(t, text, c.mute)
		})
	}
}

func TestCopiesOfSecretsAreHidden(t *testing.T) {
	copies := change(`d.copy["LEAK1"]`, "update",
		`{"a": "x", "b": "x", "c": ["x"], "d": "{}", "e": "x", "f": "x", "g": "{}", "h": "x"}`,
		`{"a": "LEAK1", "b": "db://LEAK-from-data-source/x", "c": ["x", "LEAK1"], "d": "{\"k\":\"LEAK-inside-json\"}",
		  "e": "LEAK-variable", "f": "LEAK-by-name",
		  "g": "{\"k\":\"LEAK1\"}", "h": "LEAK-output"}`)
	document := `{"format_version": "1.2", "variables": {"v": {"value": "LEAK-variable"},
	  "db_password": {"value": "LEAK-by-name"}},
	  "resource_changes": [` + copies + "," + change("d.idle", "no-op",
		`{"p": "LEAK1", "q": "{\"k\":\"LEAK-inside-json\"}"}`, `{}`, `"before_sensitive": true`) + `],
	  "resource_drift": [` +
		change("d.drifted", "update", `{"p": ["LEAK2"]}`, `{"p": ["LEAK3"]}`, `"after_sensitive": {"p": [true]}`) + `],
	  "output_changes": {"old": {"actions": ["create"], "after": "LEAK-output"}, "api_token": {"actions": ["create"],
	  "after": "LEAK4"}},
	  "prior_state": {"values": {"root_module": {"child_modules": [{"resources": [
	    {"values": {"s": "LEAK-from-data-source"}, "sensitive_values": {"s": true}}]}]}}},
	  "configuration": {"root_module": {"outputs": {"old": {"sensitive": true}},
	  "variables": {"v": {"sensitive": true}}}}}`
	report := reportOn(t, document, "")
	lacks(t, published(t, report), "LEAK")
	holds(t, printed(report), "db://", "drift", "output.old")
}

func TestThePlansOwnTimeIsNoChange(t *testing.T) {
	at := func(time string) string {
		return `{"timestamp": "` + time + `",` +
			plan(change("d.x", "update", `{"t": "old"}`, `{"t": "at `+time+`"}`))[1:]
	}
	root := reportOn(t, at("2030-01-01T00:00:02Z"), at("2030-01-01T00:00:01Z")).Targets[0]
	same(t, "root", fmt.Sprint(root.State, " ", root.Pending), "unchanged 1")
}

func TestAnotherStateIsPointedOut(t *testing.T) {
	result := reportOn(t, plan(), plan(change("d.x", "no-op", "{}", "{}")))
	same(t, "state", result.Targets[0].State, report.Changed)
	holds(t, printed(result), "another state")
}

func TestIgnoreRules(t *testing.T) {
	opener, err := terraform.Saved(map[string]*engine.Snapshot{"root": readPlan(t, plan(
		change("d.a", "update", `{"tags": {"at": 1}}`, `{"tags": {"at": 2}}`),
		change("d.b", "update", `{"tags": {"at": 1}, "k": 1}`, `{"tags": {"at": 2}, "k": 2}`),
		change("d.c", "delete,create", `{"tags": {"at": 1}}`, `{"tags": {"at": 2}}`, `"replace_paths": [["tags"]]`),
		change("d.gone", "delete", `{}`, "null"), change("d.quiet", "update", `{"k": 1}`, `{"k": 2}`),
		change("d.always", "delete,create", `{}`, `{}`)))}, nil)
	if err != nil {
		t.Fatal(err)
	}
	rules := []config.Ignore{{Parameter: "tags"}, {Address: "d.always"}, {Address: "d.gone"}, {Address: "d.quiet"}}
	report, err := diffing.Run(t.Context(), &diffing.Job{Settings: config.Repo{Ignore: rules}}, opener)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "edits", outline(report), []string{"caused delete! d.gone", "caused replace! d.c: tags.at* 1 -> 2",
		"caused replace! d.always", "caused update d.b: k 1 -> 2"})
	same(t, "changed", report.Targets[0].Changed, 4)
	holds(t, printed(report), "ignore")
}

func TestAMovedResourceIsProtectedUnderBothAddresses(t *testing.T) {
	moved := plan(change("d.new from d.old", "update", `{"k": 1}`, `{"k": 2}`))
	for rule, passes := range map[config.Pattern]bool{"d.old": false, "d.new": false, "d.other": true} {
		find, err := terraform.Saved(map[string]*engine.Snapshot{"root": readPlan(t, moved)}, nil)
		if err != nil {
			t.Fatal(err)
		}
		job := &diffing.Job{Settings: config.Repo{Gate: config.Gate{ProtectedResources: config.Patterns{rule}}}}
		result, err := diffing.Run(t.Context(), job, find)
		if err != nil || result.Verdict.Pass != passes {
			t.Errorf("protecting %s gives %+v, %v", rule, result, err)
		}
	}
}

func TestWhatIsNotAPlanIsRefused(t *testing.T) {
	whole := plan(change("d.x", "delete", `{"p": "LEAK"}`, "null"))
	for text, want := range map[string]string{
		" \n":                                        "empty",
		"PK\x03\x04":                                 "binary plan",
		`{"@level":"info"}`:                          "progress log",
		`{"format_version":"1.0","values":{}}`:       "not a plan",
		`{"format_version":"2.0","changes":[]}`:      "format version 2.0",
		"Initializing the backend...":                "not a plan",
		whole[:len(whole)-25]:                        "cut short",
		whole + "\n" + plan():                        "more than one plan",
		`{"resource_changes": [{"address": "a.b"}]}`: "no change",
	} {
		if _, err := planfile.Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "LEAK") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
