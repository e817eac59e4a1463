package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/query"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/cache"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memory"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/value"
)

// simulateArgument makes the benchmark run fleetdiff's core and its PuppetDB queries on made-up catalogs.
const simulateArgument = "-simulate"

// Each simulated host exports a key, a member of its pool, and checks for the monitor of its site.
const (
	checksPerHost = 48
	sites         = 8
	poolSize      = 20
)

var exportRows = []row{{name: "exports", run: (*bench).exports}}

func (b *bench) exports() (results []result, _ error) {
	hosts := b.size(2000, 100)
	files := map[string]string{"interval": "60"}
	for i := range hosts {
		files[fmt.Sprintf("hosts/app%04d", i)] = "80"
	}
	repo, err := b.newRepo(files)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cacheDir := b.path("cache")
	for _, c := range []struct {
		work, file string
		changed    int
	}{
		{"all change a check, empty cache", "interval", hosts},
		{"one changes its port, filled cache", "hosts/app0007", 2},
	} {
		if err := b.branch(repo, "edit", map[string]string{c.file: "90"}); err != nil {
			return nil, err
		}
		used, output, err := b.measureAlone(command{line: []string{self, simulateArgument, cacheDir}, dir: repo})
		if err != nil {
			return nil, err
		}
		if got := strings.TrimSpace(string(output)); got != strconv.Itoa(c.changed) {
			return nil, fmt.Errorf("%s: %s hosts change, and %d should", c.work, got, c.changed)
		}
		results = append(results, result{ours: used, targets: []target{underMB(500)},
			work: fmt.Sprintf("%d simulated hosts with %d exports each; %s", hosts, checksPerHost+2, c.work),
			note: "The core and the PuppetDB queries are real, and the catalogs made up, so Puppet's own cost is " +
				"left out. Eight monitors share the checks, and every twentieth host collects its pool and all keys.",
		})
	}
	return results, nil
}

// simulate compares the branch edit of the working folder with main, and prints how many hosts change.
func simulate(cacheDir string) error {
	memory.Tune()
	ctx := context.Background()
	repo, err := git.Open(ctx, ".")
	if err != nil {
		return err
	}
	defer repo.Close()
	job := &diffing.Job{Cache: cache.Dir(cacheDir)}
	if job.Base, job.Head, err = repo.Sides(ctx, "main", "edit"); err != nil {
		return err
	}
	var db query.DB
	var hosts []query.Host
	for _, file := range job.Base.Under("hosts") {
		hosts = append(hosts, query.Host{Name: strings.TrimPrefix(file.Path, "hosts/")})
	}
	result, err := diffing.Run(ctx, job, enginetest.Scripted{
		Info: engine.Info{
			Name: "puppet", Noun: "host", Unit: "resource", Cached: true, Topics: []string{query.Exported},
		},
		Evaluate: simulatedCatalog,
		Answer: func(question string, fleet engine.Fleet) (engine.Answer, error) {
			return db.Answer(ctx, question, query.Side{Fleet: fleet, Environment: "production", Hosts: hosts})
		},
	}.Find)
	if err == nil {
		fmt.Println(count(result, report.Changed))
	}
	return err
}

// A resource is as PuppetDB stores it.
type resource struct {
	Certname   string         `json:"certname,omitempty"`
	Type       string         `json:"type"`
	Title      string         `json:"title"`
	Exported   bool           `json:"exported"`
	Tags       []string       `json:"tags"`
	Parameters jsontext.Value `json:"parameters"`
}

func simulatedCatalog(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
	snapshot := &engine.Snapshot{Saved: request.Saved, Inputs: []engine.Input{
		{Kind: engine.File, Path: "hosts/" + request.Target}, {Kind: engine.File, Path: "interval"},
	}}
	if request.Saved == nil {
		resources, err := simulatedResources(tree, request)
		if err != nil {
			return nil, err
		}
		if snapshot.Saved, err = json.Marshal(resources); err != nil {
			return nil, err
		}
	}
	catalog, err := value.FromJSON(snapshot.Saved)
	if err != nil {
		return nil, err
	}
	for _, r := range catalog.Items {
		item := engine.Item{Address: r.Get("type").Text + "[" + r.Get("title").Text + "]",
			Value: r.Get("parameters"), Exporter: r.Get("certname").Str()}
		if item.Exporter == "" {
			item.Address = engine.ExportMark + item.Address
		}
		snapshot.Items = append(snapshot.Items, item)
	}
	exported := value.NewList(catalog.Items[:checksPerHost+2]...).AppendJSON(nil)
	snapshot.Exports = query.Offer(query.Catalog{Certname: request.Target, Exported: exported})
	return snapshot, nil
}

// simulatedResources gives the first host of each pool its members and all keys, and that of each site its checks.
func simulatedResources(tree *git.Tree, request engine.Request) (resources []resource, _ error) {
	host := request.Target
	number, _ := strconv.Atoi(strings.TrimPrefix(host, "app"))
	port, _ := tree.ReadFile("hosts/" + host)
	interval, _ := tree.ReadFile("interval")
	pool, site := fmt.Sprint("pool", number/poolSize), fmt.Sprint("site", number%sites)
	export := func(kind, title, tag, parameters string, args ...any) {
		resources = append(resources, resource{Type: kind, Title: title, Exported: true,
			Tags: []string{tag, "class", "profile::base"}, Parameters: fmt.Appendf(nil, parameters, args...)})
	}
	export("Sshkey", host, "keys", `{"type":"ssh-ed25519","key":"%s"}`, strings.Repeat(madeUpSecret(number), 3))
	export("Haproxy::Balancermember", host, pool, `{"server_names":"%s","ports":%s}`, host, port)
	for i := range checksPerHost {
		export("Nagios_service", fmt.Sprint(host, "_check", i), site,
			`{"host_name":"%s","check_command":"check_nrpe!check%d","check_interval":%s,"contact_groups":"admins"}`,
			host, i, interval)
		interval = []byte("300")
	}
	var collected [][2]string
	if number%poolSize == 0 {
		collected = append(collected, [2]string{"Haproxy::Balancermember", pool}, [2]string{"Sshkey", "keys"})
	}
	if number < sites {
		collected = append(collected, [2]string{"Nagios_service", site})
	}
	for _, c := range collected {
		answer, err := request.Ask(context.Background(), fmt.Sprintf(`{"endpoint":"resources","query":["extract",`+
			`["certname","type","title","parameters"],["and",["=","type",%q],["=","exported",true],["=","tag",%q]]]}`,
			c[0], c[1]))
		if err != nil {
			return nil, err
		}
		var reply struct {
			Rows []resource `json:"rows"`
		}
		if err := json.Unmarshal(answer.Data, &reply); err != nil {
			return nil, err
		}
		resources = append(resources, reply.Rows...)
	}
	return resources, nil
}
