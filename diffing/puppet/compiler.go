package puppet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/catalog"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/worker"
)

// A request is all that a compile needs beside the tree.
type request struct {
	Host  string `json:"host"`
	Facts string `json:"facts"`
	ENC   string `json:"enc"`
}

// A result is the outcome of a compile, as the cache keeps it. Its paths start at the top of the repository.
type result struct {
	Catalog  jsontext.Value `json:"catalog,omitzero"`
	Exported jsontext.Value `json:"exported,omitzero"`
	// Served holds what source parameters fetch, and Sources the paths they name, both by address.
	Served  jsontext.Value      `json:"served,omitzero"`
	Sources map[string][]string `json:"sources,omitzero"`
	// Lookups holds the Hiera values that were found, whose keys may reveal secrets.
	Lookups jsontext.Value  `json:"lookups,omitzero"`
	Secrets []string        `json:"secrets,omitzero"`
	Notes   []string        `json:"notes,omitzero"`
	Problem *engine.Problem `json:"problem,omitzero"`
	// LacksModules is set if the tree's Puppetfile could not be installed.
	LacksModules bool `json:"lacks_modules,omitzero"`
}

// uses is what the tracer saw. Its paths, too, are the repository's once compile returns.
type uses struct {
	Paths  map[string][]string `json:"paths"`
	Probes []struct {
		File string   `json:"file"`
		JSON bool     `json:"json"`
		Keys []string `json:"keys"`
	} `json:"probes"`
	// Backend names a custom Hiera backend.
	Backend string `json:"backend"`
	// Everything says why the compile may have read any file.
	Everything string `json:"everything"`
	// Network is set if the compile, or an earlier one whose answers it may remember, opened a socket.
	Network bool `json:"network"`
}

// A compiler compiles the hosts of one tree.
type compiler struct {
	*checkout
	warm         *worker.Pool
	lacksModules bool
}

func newCompiler(c *checkout, jobs int) *compiler {
	box := c.box
	box.Env = slices.Concat(box.Env, rubyTuning)
	return &compiler{checkout: c, warm: &worker.Pool{Name: "Puppet", Box: box, Program: c.puppet.ruby, Args: []string{"--disable=did_you_mean", c.script("worker.rb")}, Size: jobs}}
}

// rubyTuning trades memory for fewer collections.
var rubyTuning = []string{"RUBY_GC_HEAP_INIT_SLOTS=1500000", "RUBY_GC_HEAP_FREE_SLOTS=700000", "RUBY_GC_MALLOC_LIMIT=67108864",
	"RUBY_GC_MALLOC_LIMIT_MAX=134217728", "RUBY_GC_OLDMALLOC_LIMIT=134217728", "RUBY_GC_OLDMALLOC_LIMIT_MAX=268435456"}

func (c *compiler) compile(ctx context.Context, asked request) (*result, *uses, error) {
	var line, printed []byte
	var err error
	if c.settings.Compiler == "plain" {
		line, printed, err = c.runPlain(ctx, asked)
	} else {
		line, err = c.warm.Call(ctx, asked)
	}
	if err != nil {
		return nil, nil, errors.New(string(c.standardise([]byte(err.Error()))))
	}
	var answer struct {
		Trace   *uses               `json:"trace"`
		Sources map[string][]string `json:"sources"`
		Error   string              `json:"error"`
		Failure string              `json:"failure"`
	}
	compiled := &result{Catalog: c.standardise(printed)}
	if err := cmp.Or(json.Unmarshal(line, &answer), json.Unmarshal(c.standardise(line), compiled)); err != nil {
		return nil, nil, fmt.Errorf("reading Puppet's answer: %w", err)
	}
	compiled.LacksModules, compiled.Problem = c.lacksModules, nil
	switch {
	case answer.Failure != "":
		return nil, nil, fmt.Errorf("the facts of %s cannot be read: %s", asked.Host, answer.Failure)
	case answer.Trace == nil || answer.Error == "" && len(compiled.Catalog) == 0:
		return nil, nil, fmt.Errorf("no catalog came from Puppet: %s", c.standardise([]byte(answer.Error)))
	case answer.Error != "":
		compiled.Problem = c.problem(answer.Error)
	}
	compiled.Sources = c.translate(answer.Sources)
	answer.Trace.Paths = c.translate(answer.Trace.Paths)
	for i := range answer.Trace.Probes {
		answer.Trace.Probes[i].File, _ = c.inRepository(answer.Trace.Probes[i].File)
	}
	return compiled, answer.Trace, nil
}

func (c *compiler) translate(paths map[string][]string) map[string][]string {
	translated := map[string][]string{}
	for key, names := range paths {
		for _, name := range names {
			if name, ok := c.inRepository(name); ok {
				translated[key] = append(translated[key], name)
			}
		}
	}
	return translated
}

func (c *compiler) problem(message string) *engine.Problem {
	problem := catalog.ParseProblem(message, c.inRepository)
	problem.Message = string(c.standardise([]byte(strings.ReplaceAll(problem.Message, c.place(".")+"/", ""))))
	return &problem
}

// runPlain returns the line that plain.rb prints, and the catalog above it.
func (c *compiler) runPlain(ctx context.Context, asked request) (line, printed []byte, err error) {
	file, err := os.CreateTemp(filepath.Join(c.dir, "conf"), "request-")
	if err != nil {
		return nil, nil, err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(json.MarshalWrite(file, asked), file.Close()); err != nil {
		return nil, nil, err
	}
	box := c.box
	box.Env = slices.Concat(box.Env, []string{"RUBYOPT=-r" + c.script("plain.rb"), "FLEETDIFF_REQUEST=" + box.Path(file.Name())})
	// The request names the host; as an argument, a name could pass for an option.
	ran, err := box.Run(ctx, c.puppet.puppet, slices.Concat([]string{"catalog", "compile", "host", "--render-as", "rich_data_json"}, c.arguments)...)
	if err != nil {
		return nil, nil, err
	}
	output := bytes.TrimSpace(ran.Stdout)
	cut := bytes.LastIndexByte(output, '\n') + 1
	if line = output[cut:]; !bytes.HasPrefix(line, []byte(`{"notes"`)) || ran.ExitCode != 0 && !bytes.Contains(line, []byte(`"error":`)) {
		return nil, nil, fmt.Errorf("`puppet catalog compile` failed: %s", cmp.Or(catalog.FirstError(ran.Stderr), lastWords(ran)))
	}
	_, printed = catalog.Document(output[:cut])
	return line, printed, nil
}

// lastWords returns the end of what a failed program said, in whole lines.
func lastWords(ran sandbox.Result) string {
	text := cmp.Or(strings.TrimSpace(string(ran.Stderr)), strings.TrimSpace(string(ran.Stdout)))
	lines := strings.Split(catalog.PlainText([]byte(text)), "\n")
	return strings.Join(lines[max(len(lines)-10, 0):], "\n")
}
