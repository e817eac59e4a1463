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
	"fleetdiff/diffing/puppet/dns"
	"fleetdiff/internal/git"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/worker"
)

// A request is all that a compile needs beside the tree.
type request struct {
	Host  string `json:"host"`
	Facts string `json:"facts"`
	ENC   string `json:"enc"`
	// Borrowed is set if the facts are another host's.
	Borrowed bool `json:"borrowed"`
	// Ticket tells the service whose questions about other hosts these are.
	Ticket string `json:"ticket"`
}

// A result is the outcome of a compile, as the cache keeps it. Its paths start at the top of the repository.
type result struct {
	catalog.Compiled
	// Certname is the name that the facts give the host, which may be longer than that of their file.
	Certname string `json:"certname,omitzero"`
	// Sources holds the paths that source parameters name, by address.
	Sources map[string][]string `json:"sources,omitzero"`
	// Lookups holds the Hiera values that were found, whose keys may reveal secrets.
	Lookups jsontext.Value `json:"lookups,omitzero"`
	// Readers holds the tags of the classes that looked each key up, but for the class that it is named after.
	Readers map[string][]string `json:"readers,omitempty"`
	Secrets []string            `json:"secrets,omitzero"`
	Notes   []string            `json:"notes,omitzero"`
	Problem *engine.Problem     `json:"problem,omitzero"`
	// Refused is what the agent would refuse, and Warned what Puppet warns of.
	Refused []engine.Problem `json:"refused,omitzero"`
	Warned  []engine.Problem `json:"warned,omitzero"`
	// Absent are the variables that Hiera's paths lack. NoCertificate is set if the facts have no trusted ones.
	Absent        []absentFact `json:"absent,omitzero"`
	NoCertificate bool         `json:"no_certificate,omitzero"`
	// Elsewhere, if set, is the other environment that the host is in, so that nothing was compiled.
	Elsewhere string `json:"elsewhere,omitzero"`
	// Unanswered, if set, is about the PuppetDB query at which the compile stopped, so that there is no catalog.
	Unanswered string `json:"unanswered,omitzero"`
	// Unseen, if set, names a host that stopped so, and whose resources this one may have asked for.
	Unseen string `json:"unseen,omitzero"`
	// LacksModules is set if the tree's Puppetfile could not be installed.
	LacksModules bool `json:"lacks_modules,omitzero"`
}

// A compiler compiles the hosts of one tree.
type compiler struct {
	*checkout
	warm                        *worker.Pool
	service                     service
	lacksModules, hasSubmodules bool
}

func newCompiler(c *checkout, jobs int, resolver *dns.Resolver) *compiler {
	box := c.box
	box.Env = slices.Concat(box.Env, rubyTuning)
	arguments := []string{"--disable=did_you_mean", c.script("worker.rb")}
	made := &compiler{checkout: c}
	made.warm = &worker.Pool{Name: "Puppet", Box: box, Program: c.puppet.ruby, Args: arguments, Size: jobs}
	made.hasSubmodules = slices.ContainsFunc(c.tree.Under("."), func(file git.File) bool {
		return file.Mode == git.Submodule
	})
	made.service.resolver, made.service.bare = resolver, bareBox(box.Grants, box.Timeout)
	// Without the service, programs run beside the checkout, and a compile that asks it anything says what failed.
	_ = made.service.start(c.socket(), max(jobs, 1))
	return made
}

// rubyTuning trades memory for fewer collections.
var rubyTuning = []string{
	"RUBY_GC_HEAP_INIT_SLOTS=1500000", "RUBY_GC_HEAP_FREE_SLOTS=700000",
	"RUBY_GC_MALLOC_LIMIT=67108864", "RUBY_GC_MALLOC_LIMIT_MAX=134217728",
	"RUBY_GC_OLDMALLOC_LIMIT=134217728", "RUBY_GC_OLDMALLOC_LIMIT_MAX=268435456",
}

func (c *compiler) compile(ctx context.Context, asked request, ask engine.Ask) (*result, *trace, error) {
	ticket, leave := c.service.admit(ctx, ask)
	defer leave()
	asked.Ticket = ticket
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
		Faults   []fault             `json:"faults"`
		Warnings []place             `json:"warnings"`
		Trace    *trace              `json:"trace"`
		Sources  map[string][]string `json:"sources"`
		Error    string              `json:"error"`
		Failure  string              `json:"failure"`
	}
	compiled := &result{}
	compiled.Catalog = c.standardise(printed)
	if err := cmp.Or(json.Unmarshal(line, &answer), json.Unmarshal(c.standardise(line), compiled)); err != nil {
		return nil, nil, fmt.Errorf("reading Puppet's answer: %w", err)
	}
	compiled.LacksModules, compiled.Problem = c.lacksModules, nil
	switch {
	case answer.Failure != "":
		return nil, nil, errors.New(answer.Failure)
	case answer.Trace == nil || answer.Error == "" && len(compiled.Catalog) == 0:
		return nil, nil, fmt.Errorf("no catalog came from Puppet: %s", c.standardise([]byte(answer.Error)))
	case compiled.Unanswered != "":
		compiled.Compiled, answer.Faults, answer.Warnings = catalog.Compiled{}, nil, nil
	case answer.Error != "":
		compiled.Problem = c.problem(answer.Error)
	}
	compiled.Sources = c.translate(answer.Sources)
	compiled.Refused, compiled.Warned = c.faults(answer.Faults, compiled.Sources), c.warnings(answer.Warnings)
	answer.Trace.translate(c.traceName)
	compiled.Absent = answer.Trace.Absent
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
	box.Env = slices.Concat(box.Env,
		[]string{"RUBYOPT=-r" + c.script("plain.rb"), "FLEETDIFF_REQUEST=" + box.Path(file.Name())})
	// The request names the host; as an argument, a name could pass for an option.
	command := []string{"catalog", "compile", "host", "--render-as", "rich_data_json"}
	ran, err := box.Run(ctx, c.puppet.puppet, slices.Concat(command, c.arguments)...)
	if err != nil {
		return nil, nil, err
	}
	output := bytes.TrimSpace(ran.Stdout)
	cut := bytes.LastIndexByte(output, '\n') + 1
	line = output[cut:]
	if !bytes.HasPrefix(line, []byte(`{"notes"`)) || ran.ExitCode != 0 && !bytes.Contains(line, []byte(`"error":`)) {
		why := cmp.Or(catalog.FirstError(ran.Stderr), lastWords(ran))
		return nil, nil, fmt.Errorf("`puppet catalog compile` failed: %s", why)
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
