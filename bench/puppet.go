package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
)

var puppetRows = []row{
	{name: "puppet-fleet", run: puppetFleet, diffs: true},
	{name: "puppet-compare", run: puppetCompare},
}

// quietPuppet is the puppet command, with Facter kept from asking for cloud metadata.
const quietPuppet = `#!/usr/bin/ruby
require 'facter'
require 'facter/util/resolvers/http'
%%i[get_request put_request].each { |name| Facter::Util::Resolvers::Http.define_singleton_method(name) { |*| '' } }
load %q
`

// everyHostBranch changes /etc/motd on every host.
const everyHostBranch = "hiera-common-all"

func puppetFleet(b *bench) ([]result, error) {
	hosts := b.size(200, 16)
	repo, err := b.generate("puppet/make-fleet", strconv.Itoa(hosts))
	if err != nil {
		return nil, err
	}
	cache := b.path("cache")
	everyHost := fmt.Sprintf("Puppet: all %d hosts, empty cache", hosts)
	// One run, since a second would find the cache filled.
	cold, _, err := b.measure(b.diffCommand(everyHost, repo, cache, everyHostBranch, "--all"))
	if err != nil {
		return nil, err
	}
	typical, docs, err := puppetBranches(b, repo, cache, hosts)
	if err != nil || b.baseline != nil {
		return nil, err
	}
	sample := []string{"web", "db", "pg", "lb", "cache", "queue", "bastion", "batch"}[:b.size(8, 1)]
	octocatalog, plain, err := puppetPeers(b, repo, sample)
	if err != nil {
		return nil, err
	}
	scale := float64(hosts) / float64(len(sample))
	note := fmt.Sprintf("The peer was timed on %d hosts of different roles and scaled.", len(sample))
	const peer = "octocatalog-diff on every host, in turn"
	return []result{
		{work: everyHost, peer: peer, ours: cold, theirs: octocatalog.times(scale), targets: []target{lessCPU(25)},
			note: note},
		{work: everyHost, peer: "`puppet catalog compile` twice for every host", ours: cold,
			theirs: plain.times(2 * scale), note: note},
		{work: medianBranchWork(hosts), peer: peer, ours: typical, theirs: octocatalog.times(scale),
			targets: []target{lessCPU(200)}, note: note},
		docs,
	}, nil
}

func medianBranchWork(hosts int) string {
	return fmt.Sprintf("Puppet: %d hosts, median branch, filled cache", hosts)
}

// puppetBranches returns the median of all branches, and the result of the one that edits only documents.
func puppetBranches(b *bench, repo, cache string, hosts int) (typical usage, docs result, err error) {
	listing, err := git.Run(b.ctx, repo, nil, "for-each-ref", "--format=%(refname:short)", "refs/heads")
	if err != nil {
		return typical, docs, err
	}
	branches := slices.DeleteFunc(strings.Fields(listing), func(name string) bool { return name == "main" })
	if b.quick {
		branches = []string{"docs-only", "hiera-role", everyHostBranch}
	}
	once := *b
	once.runs, once.work = 1, b.path("branches")
	if err := os.Mkdir(once.work, 0o700); err != nil {
		return typical, docs, err
	}
	var all []usage
	for _, branch := range branches {
		used, r, err := once.diff(medianBranchWork(hosts), repo, cache, branch)
		if err != nil {
			return typical, docs, err
		}
		if count(r, report.Unchecked) > 0 || branch == everyHostBranch && count(r, report.Changed) != hosts {
			return typical, docs, fmt.Errorf("the report of %s is wrong: %v", branch, r.Verdict.Reasons)
		}
		all = append(all, used)
	}
	// Every process of the engine starts through bwrap, so one that leaves a mark tells of them all.
	spy := b.path("spy")
	if err := cmp.Or(os.Mkdir(spy, 0o700),
		os.WriteFile(spy+"/bwrap", []byte("#!/bin/sh\n: >\"$0.ran\"\nexit 1\n"), 0o700)); err != nil {
		return typical, docs, err
	}
	watched := b.diffCommand("Puppet: a change to documents, filled cache", repo, cache, "docs-only")
	watched.env = []string{"PATH=" + spy + ":" + os.Getenv("PATH")}
	used, _, err := b.median(watched)
	_, noMark := os.Stat(spy + "/bwrap.ran")
	docs = result{work: watched.diffName, ours: used,
		targets: []target{fact("starts no engine process", noMark != nil)}}
	return medianOf(all), docs, err
}

// puppetPeers returns what octocatalog-diff and one plain compile took for a host of each role.
func puppetPeers(b *bench, repo string, roles []string) (octocatalog, plain usage, err error) {
	puppet, err := exec.LookPath("puppet")
	if err != nil {
		return octocatalog, plain, err
	}
	dir := b.path("puppet")
	quiet := filepath.Join(dir, "puppet")
	if err := cmp.Or(os.Mkdir(dir, 0o700), os.WriteFile(quiet, fmt.Appendf(nil, quietPuppet, puppet), 0o700),
		os.Symlink(repo, dir+"/production")); err != nil {
		return octocatalog, plain, err
	}
	const modules = "--basemodulepath=/usr/share/puppet/modules"
	for _, role := range roles {
		host := role + "01.ams.example.test"
		run := func(want string, line ...string) (usage, error) {
			used, output, err := b.measure(command{line: line, dir: repo, env: []string{"LANG=C.UTF-8"},
				offline: true, exits: []int{2}})
			if err == nil && !bytes.Contains(output, []byte(want)) {
				err = fmt.Errorf("%s does not show %q for %s", line[0], want, host)
			}
			return used, err
		}
		first, err := run("sre@example.test", "octocatalog-diff", "-n", host, "--basedir", repo, "-f", "main", "-t",
			everyHostBranch,
			"--fact-file", "facts/"+host+".yaml", "--puppet-binary", quiet, "--command-line="+modules, "--no-color")
		if err != nil {
			return octocatalog, plain, err
		}
		second, err := run("ops@example.test", quiet, "catalog", "compile", host, "--environmentpath", dir, modules,
			"--facts_terminus", "yaml",
			"--yamldir", repo, "--confdir", dir+"/conf", "--vardir", dir+"/var", "--render-as", "rich_data_json")
		if err != nil {
			return octocatalog, plain, err
		}
		octocatalog, plain = octocatalog.plus(first), plain.plus(second)
	}
	return octocatalog, plain, nil
}
