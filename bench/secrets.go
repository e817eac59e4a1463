package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

var secretRows = []row{
	{name: "secrets-long-line", run: func(b *bench) ([]result, error) {
		return b.secretsGrowth("one line of JSON", "panels", dashboard)
	}},
	{name: "secrets-in-one-value", run: func(b *bench) ([]result, error) {
		return b.secretsGrowth("one file", "passwords, each with a copy", passwordFile)
	}},
}

// madeUpSecret returns the same 20 characters for the same number.
func madeUpSecret(i int) string {
	return fmt.Sprintf("Q%x", sha256.Sum256(fmt.Append(nil, i)))[:20]
}

// dashboard is minified JSON in which each panel has a key that could be a secret.
func dashboard(panels, version int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `{"version":%d,"panels":[`, version)
	for i := range panels {
		fmt.Fprintf(&text, `{"title":"Panel %d","key":"%s","expr":"rate(x[5m])"},`, i, madeUpSecret(i))
	}
	return text.String() + "{}]}"
}

func passwordFile(passwords, version int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "version = %d\n", version)
	for i := range passwords {
		fmt.Fprintf(&text, "db%d_password = %s\ndb%[1]d_note = was %[2]s\n", i, madeUpSecret(i))
	}
	return text.String()
}

// secretsGrowth compares two dumps that differ in one value, and then two whose value is ten times as large.
func (b *bench) secretsGrowth(what, unit string, content func(count, version int) string) ([]result, error) {
	count := b.size(10_000, 500)
	var used [2]usage
	for i, n := range []int{count, 10 * count} {
		dir := b.path("dumps")
		for version, name := range []string{"before.json", "after.json"} {
			dump, err := json.Marshal(map[string]string{"content": content(n, version)})
			if err != nil {
				return nil, err
			}
			if err := writeFiles(dir, map[string]string{name: string(dump)}); err != nil {
				return nil, err
			}
		}
		figures, output, err := b.median(
			b.fleetdiff(dir, "", "compare", "before.json", "after.json", "--format", "json"))
		if err != nil {
			return nil, err
		}
		if bytes.Contains(output, []byte(madeUpSecret(0))) || !bytes.Contains(output, []byte("version")) {
			return nil, fmt.Errorf("the report on %d %s shows a secret, or hides the edit", n, unit)
		}
		used[i] = figures
	}
	linear := target{"at most 12× the CPU and memory", func(ours, theirs usage) bool {
		return ours.CPU <= 12*theirs.CPU && ours.Peak <= 12*theirs.Peak
	}}
	work := fmt.Sprintf("An edit to %s with %d %s", what, 10*count, unit)
	return []result{{work: work, peer: "A tenth of that", ours: used[1], theirs: used[0],
		targets: []target{linear}}}, nil
}
