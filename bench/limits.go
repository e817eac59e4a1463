package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
)

// A trial is an input at one of the limits in docs/limits.md, or past it.
type trial struct {
	name, work string
	prepare    func(*bench) (command, error)
	// refused is set if the output must name a limit. Otherwise it must not, and must report a change.
	refused bool
}

// capped runs a command in 3 GB of address space, which is stricter than 3 GB of memory, and keeps its messages.
var capped = []string{"sh", "-c", `ulimit -v 3000000 && exec "$@" 2>&1`, "sh"}

func limitRows() []row {
	var all []row
	for _, t := range trials {
		all = append(all, row{name: "limit-" + t.name, run: t.run})
	}
	return all
}

func (t trial) run(b *bench) ([]result, error) {
	// The inputs are large, so each trial has a folder that goes with it.
	own := *b
	own.work = b.path("limit")
	if err := os.Mkdir(own.work, 0o700); err != nil {
		return nil, err
	}
	defer own.close()
	c, err := t.prepare(&own)
	if err != nil {
		return nil, err
	}
	c.line, c.exits = append(capped, c.line...), []int{1, 2}
	used, output, err := own.measureAlone(c)
	if err != nil {
		return nil, err
	}
	has := func(text string) bool { return bytes.Contains(output, []byte(text)) }
	goal, met := "works in 3 GB", has("affected") || has("to delete") || has("to create")
	if t.refused {
		goal, met = "is refused in 3 GB", true
	}
	if !met || has("limit of") != t.refused || has("goroutine ") {
		return nil, fmt.Errorf("wanted: %s; it printed:\n%.600s", goal, output)
	}
	return []result{{work: t.work, ours: used, targets: []target{fact(goal, true)}}}, nil
}

func compared(write generator, size int) func(*bench) (command, error) {
	return func(b *bench) (command, error) { return b.compareCommand(write, size) }
}

func reported(write generator, size int) func(*bench) (command, error) {
	return func(b *bench) (command, error) {
		plan, base := b.path("plan"), b.path("base")
		if err := generateFile(base, write, size, 0); err != nil {
			return command{}, err
		}
		return b.fleetdiff(b.work, "", "report", plan, "--base-plan", base), generateFile(plan, write, size, 1)
	}
}

func reportedAlone(write generator, size int) func(*bench) (command, error) {
	return func(b *bench) (command, error) {
		file := b.path("result")
		return b.fleetdiff(b.work, "", "report", file), generateFile(file, write, size, 0)
	}
}

// piped feeds what a shell command prints to compare.
func piped(source string) func(*bench) (command, error) {
	return func(b *bench) (command, error) {
		other := b.path("other")
		line := []string{"sh", "-c", source + ` | "$0" compare "$1" -`, b.binary, other}
		return command{line: line, dir: b.work}, generateFile(other, jsonDump, fullJSONDump, 0)
	}
}

// committed makes a repository of files, in which the branch edits one more.
func committed(files map[string]string, name string, write generator, size int) func(*bench) (command, error) {
	return func(b *bench) (command, error) {
		var sides [2]strings.Builder
		for side := range sides {
			write(&sides[side], size, side)
		}
		all := map[string]string{name: sides[0].String()}
		for path, content := range files {
			all[path] = content
		}
		repo, err := b.newRepo(all)
		if err != nil {
			return command{}, err
		}
		c := b.fleetdiff(repo, "", "diff", "--base", "main", "--head", "edit")
		return c, b.branch(repo, "edit", map[string]string{name: sides[1].String()})
	}
}
