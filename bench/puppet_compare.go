package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/puppet/catalog"
)

const catalogSize = 17_000

// largeCatalog has classes, defined types and files in about the shares of a real one. Two resources hold the port.
func largeCatalog(port int) ([]byte, error) {
	var resources, edges []map[string]any
	container := "Stage[main]"
	for i := range catalogSize {
		name := fmt.Sprintf("service%d", i/20)
		typ, kind, title := "File", "compilable_type", fmt.Sprintf("/etc/%s/conf.d/%d.conf", name, i)
		parameters := map[string]any{"ensure": "present", "owner": "root", "group": "root", "mode": "0444",
			"require": []string{"Package[" + name + "]"}}
		switch own := map[bool]int{true: port, false: 1024 + i}[i == 9000 || i == 9001]; {
		case i%20 == 0:
			typ, kind, title = "Class", "class", "Profile::"+name
			parameters = map[string]any{"port": own, "peers": []string{"a.example.org", "b.example.org"},
				"options": map[string]any{"workers": 4, "tls": true}}
		case i%4 == 2:
			typ, kind, title = "Monitoring::Check", "defined_type", fmt.Sprintf("%s-%d", name, i)
			parameters = map[string]any{"ensure": "present", "interval": 60, "command": "/usr/lib/checks/tcp " + name,
				"critical": false}
		case i%2 == 1:
			parameters["content"] = fmt.Sprintf("# Managed by Puppet\nlisten %d\n%s", own,
				strings.Repeat("include /etc/"+name+"/common.conf\n", 1+i%24))
		}
		resources = append(resources, map[string]any{
			"type": typ, "kind": kind, "title": title, "parameters": parameters, "exported": false, "line": i % 300,
			"file": "/etc/puppet/code/environments/production/modules/profile/manifests/" + name + ".pp",
			"tags": []string{strings.ToLower(typ), "class", "profile::" + name, "profile", name, "role::server",
				"role", "server", "node"},
		})
		if edges = append(edges,
			map[string]any{"source": container, "target": typ + "[" + title + "]"}); typ == "Class" {
			edges[i]["source"], container = "Stage[main]", "Class["+title+"]"
		}
	}
	return json.Marshal(map[string]any{"name": "large.example.org", "resources": resources, "edges": edges},
		json.Deterministic(true))
}

func puppetCompare(b *bench) ([]result, error) {
	before, err := largeCatalog(80)
	after, otherErr := largeCatalog(81)
	if err := cmp.Or(err, otherErr); err != nil {
		return nil, err
	}
	load := func(data []byte) map[string]engine.Loader {
		return map[string]engine.Loader{"large": func() (*engine.Snapshot, error) {
			_, snapshot, err := catalog.Read(data)
			return snapshot, err
		}}
	}
	ours, err := inProcess(func() error {
		report, err := diffing.Run(b.ctx, &diffing.Job{}, engine.Saved(puppet.Info(), load(before), load(after)))
		if err == nil && (report.Targets[0].Changed != 2 || report.Targets[0].Total != catalogSize) {
			err = fmt.Errorf("the catalogs differ in 2 resources, but the report has %+v", report.Targets[0])
		}
		return err
	})
	theirs, otherErr := inProcess(func() error {
		var first, second any
		return cmp.Or(json.Unmarshal(before, &first), json.Unmarshal(after, &second))
	})
	return []result{{
		work: fmt.Sprintf("Puppet: compare two catalogs of 17,000 resources, %d MB each", len(before)/1e6),
		peer: "only decoding both into `any`",
		ours: ours, theirs: theirs, targets: []target{atMostTheTime(1)},
		note: "Both run inside the benchmark's process; the median of nine.",
	}}, cmp.Or(err, otherErr)
}
