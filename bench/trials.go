package main

import (
	"fmt"
	"io"
	"strings"
)

// The numbers of minions that fill the limits of JSON and YAML.
const (
	fullJSONDump = 4100
	fullYAMLDump = 4600
)

var (
	oneNode = map[string]string{"nodes/web1.yml": "classes: [base]\n"}
	listed  = map[string]string{".fleetdiff.yml": "commands: [{name: fleet, list: [cat, dump]}]\n"}
	endless = map[string]string{".fleetdiff.yml": "commands: [{name: fleet, list: [yes]}]\n"}
	settled = map[string]string{"nodes/web1.yml": "parameters: {a: 1}\n", "classes/base.yml": ""}
)

var trials = []trial{
	{"json", "Two JSON dumps of 255 MiB", compared(jsonDump, fullJSONDump), false},
	{"yaml", "Two YAML dumps of 127 MiB", compared(yamlDump, fullYAMLDump), false},
	{"stdin", "Endless standard input, beside a dump of 255 MiB", piped("yes"), true},
	{"hosts", "Two dumps of 200,000 minions",
		compared(repeated("{", `"web%d": {"a": 1},`, `"last": {"a": %d}}`), 199_999), false},
	{"keys", "One host of 2 million keys",
		compared(repeated("{", `"key%d": "value",`, `"last": %d}`), 1_999_990), false},
	{"list", "One host with a list of 2 million", compared(repeated(`{"a": [`, `%d,`, `%d]}`), 1_999_990), false},
	{"values", "One host with a list of 7 million", compared(repeated(`{"a": [`, `%d,`, `%d]}`), 7_000_000), true},
	{"edits", "One host whose 2 million keys all change", compared(allChanged, 1_999_990), true},
	{"text", "One string of 31 MiB, in lines",
		compared(repeated(`{"a": "`, `line %9d of a long text\n`, `%d"}`), 1_020_000), false},
	{"rewritten", "One string whose 2 million lines all change", compared(rewritten, 2_000_000), false},
	{"blank", "One string of 30 million empty lines", compared(blankLines, 30_000_000), true},
	{"line", "One string of 31 MiB, on one line",
		compared(repeated(`{"a": "`, `word %9d of a long text, `, `%d"}`), 1_040_000), false},
	{"string", "One string of 63 MiB that changes",
		compared(repeated(`{"a": "`, `word %9d of a long text, `, `%d"}`), 2_050_000), true},
	{"flow", "YAML with 7 million items on one line", compared(repeated(`a: [`, `%d,`, "%d]\n"), 7_000_000), true},
	{"aliases", "A dump with 100,000 aliases of 1 MiB", compared(aliased, 100_000), true},
	{"catalog", "Two catalogs of 63 MiB", compared(fullCatalog, 150_000), false},
	{"plan", "Two JSON plans of 255 MiB", reported(largePlan, 58_000), false},
	{"log", "Two text plans of a million lines", reported(largeLog, 124_000), false},
	{"reclass", "A reclass list of 500,000", committed(oneNode, "classes/base.yml", reclassList, 499_990), false},
	{"reclass-flow", "A reclass file of 8 MiB with 4 million items",
		committed(oneNode, "classes/base.yml", denseList, 4_000_000), true},
	{"reclass-aliases", "A reclass file with 100,000 aliases of 1 MiB",
		committed(oneNode, "classes/base.yml", aliased, 100_000), true},
	{"reclass-applications", "400,000 reclass applications, half of them removals",
		committed(oneNode, "classes/base.yml", applications, 200_000), false},
	{"pcc", "A result of PCC of 63 MiB", reportedAlone(largePCC, 240_000), false},
	{"command", "A command that prints 127 MiB", committed(listed, "dump", jsonDump, fullJSONDump/2), false},
	{"command-endless", "A command that prints without end", committed(endless, "dump", jsonDump, 1), true},
	{"settings", "Settings of 60 MiB in the change", committed(settled, ".fleetdiff.yml", hugeSettings, 30<<20), true},
}

// repeated writes start, then each with its number, and end with the side's.
func repeated(start, each, end string) generator {
	return func(w io.Writer, size, side int) {
		fmt.Fprint(w, start)
		for i := range size {
			fmt.Fprintf(w, each, i)
		}
		fmt.Fprintf(w, end, side)
	}
}

var (
	reclassList  = repeated("parameters:\n  blocked:\n", "  - h%d.ex\n", "  - %d\n")
	applications = repeated("applications:\n", "- a%d\n- ~b%[1]d\n", "- c%d\n")
)

func allChanged(w io.Writer, size, side int) {
	repeated("{", fmt.Sprintf(`"key%%d": %d,`, side), `"last": %d}`)(w, size, side)
}

func rewritten(w io.Writer, size, side int) {
	repeated(`{"a": "`, fmt.Sprintf(`%d %%d\n`, side), `%d"}`)(w, size, side)
}

func blankLines(w io.Writer, size, side int) {
	fmt.Fprintf(w, `{"a": "%s"}`, strings.Repeat(`\n`, size*side))
}

func denseList(w io.Writer, size, side int) {
	fmt.Fprintf(w, "parameters:\n  a: [%s%d]\n", strings.Repeat("a,", size), side)
}

func hugeSettings(w io.Writer, size, side int) {
	fmt.Fprintf(w, "disable: [%spuppet]\n", strings.Repeat("a,", size*side))
}

func aliased(w io.Writer, size, side int) {
	fmt.Fprintf(w, "parameters:\n  a: &a %d%s\n  b:\n%s",
		side, strings.Repeat("x", 1<<20), strings.Repeat("  - *a\n", size))
}

var filler = strings.Repeat("some text ", 24)

func fullCatalog(w io.Writer, size, side int) {
	resource := `{"type": "File", "title": "/srv/%d", "tags": ["file", "class", "role"], "exported": false, ` +
		`"parameters": {"ensure": "file", "owner": "root", "group": "root", "mode": "0644", ` +
		`"content": "` + filler + `"}},`
	repeated(`{"name": "web1", "resources": [`, resource, `{"type": "File", "title": "/%d"}]}`)(w, size, side)
}

// largePlan has the shape of a real one: most objects stay as they are, and each is in it four times.
func largePlan(w io.Writer, size, side int) {
	values := `{"id": "i-%[1]d", "policy": "` + strings.Repeat(filler, 4) + `", "tags": {"team": "a", "site": "b"}}`
	state := `{"address": "aws_instance.a[%[1]d]", "values": ` + values + `, "sensitive_values": {}},`
	for _, section := range []string{`{"format_version": "1.2", "planned_values": {"root_module": {"resources": [`,
		`"prior_state": {"values": {"root_module": {"resources": [`} {
		repeated(section, state, `{"index": %d}]}},`)(w, size, 0)
	}
	fmt.Fprint(w, `"outputs": {}},`)
	change := `{"address": "aws_instance.a[%[1]d]", "type": "aws_instance", "change": {"actions": ["no-op"], ` +
		`"before": ` + values + `, "after": ` + values + `, "before_sensitive": {}, "after_sensitive": {}}},`
	last := `{"address": "aws_eip.a[%d]", "change": {"actions": ["delete"], "before": {"id": "1"}}}]}`
	repeated(`"resource_changes": [`, change, last)(w, size, side)
}

func largePCC(w io.Writer, size, _ int) {
	content := `+line %d ` + filler + `\n`
	repeated(`{"host": "web1", "state": "diff", "diff": {"full": {"total": 1, "resource_diffs": [`+
		`{"resource": "File[/a]", "content": "@@ -1 +1 @@\n-a\n`, content, `+%d"}]}}}`)(w, size, 0)
}

func largeLog(w io.Writer, size, side int) {
	const prefix = "2030-01-02T03:04:05.123456Z 01O "
	resource := strings.ReplaceAll(`>  # aws_eip.a[%d] will be created
>  + resource "aws_eip" "a" {
>      + id     = (known after apply)
>      + domain = "vpc"
>      + region = "eu-west-1"
>      + vpc    = true
>    }
>
`, ">", prefix)
	repeated(prefix+"OpenTofu will perform the following actions:\n", resource, "%.0d")(w, size+side, 0)
	fmt.Fprintf(w, "%sPlan: %d to add, 0 to change, 0 to destroy.\n", prefix, size+side)
}
