package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/report"
)

var dumpRows = []row{
	{name: "dump-yaml", run: func(b *bench) ([]result, error) { return b.dumpGrowth("YAML", yamlDump) }},
	{name: "dump-json", run: func(b *bench) ([]result, error) { return b.dumpGrowth("JSON", jsonDump) }},
	{name: "line-one-edit",
		run: lineGrowth("one edit", func(i, side int) string { return fmt.Sprint("w", port(i, side)) })},
	{name: "line-many-edits", run: lineGrowth("every tenth word edited", func(i, side int) string {
		return fmt.Sprint("w", i+side*(i%10/9)*1e7)
	})},
	{name: "line-repetitive", run: lineGrowth("only three different words", func(i, side int) string {
		return []string{"a", "b", "c"}[(i*i/(7+side))%3]
	})},
}

// A generator writes an input of some size. The two sides differ by one edit.
type generator func(w io.Writer, size, side int)

// servicesPerMinion gives a pillar of 1,200 keys: 30 KB of YAML, or 70 KB of JSON.
const servicesPerMinion = 300

func port(service, side int) int {
	if service == 7 {
		return service + side
	}
	return service
}

func yamlDump(w io.Writer, minions, side int) {
	for minion := range minions {
		fmt.Fprintf(w, "web%d:\n", minion)
		for i := range servicesPerMinion {
			fmt.Fprintf(w, "  service%d:\n    zones:\n    - a\n    - b\n"+
				"    name: value %d-%d\n    enabled: true\n    port: %d\n",
				i, minion, i, port(i, side))
		}
	}
}

// jsonDump is laid out as Salt prints it without --static.
func jsonDump(w io.Writer, minions, side int) {
	const service = `        "service%d": {
            "zones": [
                "a",
                "b"
            ],
            "name": "value %d-%d",
            "enabled": true,
            "port": %d
        },
`
	for minion := range minions {
		fmt.Fprintf(w, "{\n    \"web%d\": {\n", minion)
		for i := range servicesPerMinion {
			fmt.Fprintf(w, service, i, minion, i, port(i, side))
		}
		fmt.Fprint(w, "        \"site\": \"ams\"\n    }\n}\n")
	}
}

func generateFile(path string, write generator, size, side int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	write(buffered, size, side)
	return cmp.Or(buffered.Flush(), file.Close())
}

// compareCommand writes both sides, and returns the command that compares them.
func (b *bench) compareCommand(write generator, size int) (command, error) {
	before, after := b.path("before"), b.path("after")
	err := cmp.Or(generateFile(before, write, size, 0), generateFile(after, write, size, 1))
	return b.fleetdiff(b.work, "", "compare", before, after), err
}

func (b *bench) dumpGrowth(format string, write generator) ([]result, error) {
	small := b.size(200, 20)
	var used [2]usage
	for i, minions := range []int{small, 10 * small} {
		c, err := b.compareCommand(write, minions)
		if err != nil {
			return nil, err
		}
		c.line = append(c.line, "--format", "json")
		var output []byte
		var got report.Report
		if used[i], output, err = b.median(c); err == nil {
			err = json.Unmarshal(output, &got)
		}
		if err != nil {
			return nil, err
		}
		if changed := count(&got, report.Changed); changed != minions || len(got.Edits) != 1 {
			return nil, fmt.Errorf("%d of %d minions changed, by %d edits", changed, minions, len(got.Edits))
		}
	}
	return []result{{work: fmt.Sprintf("Compare two %s dumps of %d minions", format, 10*small),
		peer: fmt.Sprintf("the same of %d", small), ours: used[1], theirs: used[0],
		targets: []target{linearGrowth}}}, nil
}

var linearGrowth = target{"at most 12× the CPU, time and memory", func(ours, theirs usage) bool {
	return ours.CPU <= 12*theirs.CPU && ours.Wall <= 12*theirs.Wall && ours.Peak <= 12*theirs.Peak
}}

// lineGrowth compares a value that is one line of words, and writes the report in every format.
func lineGrowth(what string, word func(i, side int) string) func(*bench) ([]result, error) {
	write := func(w io.Writer, words, side int) {
		fmt.Fprint(w, `{"line": "`)
		for i := range words {
			fmt.Fprint(w, word(i, side), " ")
		}
		fmt.Fprint(w, `"}`)
	}
	return func(b *bench) ([]result, error) {
		small := b.size(100_000, 5000)
		var used [2]usage
		for i, words := range []int{small, 10 * small} {
			c, err := b.compareCommand(write, words)
			if err != nil {
				return nil, err
			}
			c.line = append(c.line, "--out", b.path("out"))
			var output []byte
			if used[i], output, err = b.median(c); err != nil {
				return nil, err
			}
			if !bytes.Contains(output, []byte("@@ line @@")) {
				return nil, fmt.Errorf("the edit is not reported:\n%.600s", output)
			}
		}
		return []result{{work: fmt.Sprintf("Compare a line of %d words, %s", 10*small, what),
			peer: fmt.Sprintf("the same of %d", small), ours: used[1], theirs: used[0],
			targets: []target{linearGrowth}}}, nil
	}
}
