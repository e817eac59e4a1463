package puppet_test

import (
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

func TestFactsAreThoseThatTheAgentSends(t *testing.T) {
	const structured = `"os": {"release": {"major": "12"}}, "memory": {"system": {"total_bytes": 1572864}},
"networking": {"fqdn": "old.example.org", "interfaces": {"eth0": {"ip": "192.0.2.1"}}},
"trusted": {"extensions": {"pp_role": "web"}, "external": {"cmdb": {"rack": 7}}}`
	s := newSite(t, testenv.Files{
		"environment.conf": "", "manifests/site.pp": "node default { }",
		"facts/old.json": `{"puppetversion": "7.23.0", ` + structured + "}",
		"facts/new.json": `{"puppetversion": "8.1.0", ` + structured + "}",
	})
	result := run(t, s.change(t, testenv.Files{"manifests/site.pp": `
$old = ['fqdn', 'operatingsystemmajrelease', 'memorysize_mb', 'ipaddress_eth0'].map |$name| { $facts[$name] }
$certificate = "${trusted['extensions']['pp_role']} ${trusted['external']['cmdb']['rack']}"
notify { "${trusted['certname']}: ${old.join(' ')} ${certificate}": }
node default { }
node 'old2.example.org' { notify { "I am ${facts['networking']['fqdn']}": } }
node /^later/ { }`}), openSteady)
	wantState(t, result, report.Added, "old2.example.org")
	wantText(t, everything(t, result), "old: old.example.org 12 1.5 192.0.2.1 web 7", "new:     web 7",
		"I am old2.example.org", "compiled with those of `old`", "matches the new block `node /^later/`")
}

func TestAnAbsentFactInAHieraPathIsAGap(t *testing.T) {
	s := newSite(t, testenv.Files{
		"environment.conf": "", "facts/bare.yaml": "{}",
		"facts/full.yaml": "{rack: a, apps: [shop], trusted: {extensions: {pp_role: web}}}",
		"hiera.yaml": `version: 5
hierarchy:
  - name: all
    paths: ["roles/%{trusted.extensions.pp_role}.yaml", "racks/%{facts.rack}.yaml", "tiers/%{::tier}.yaml"]
  - name: apps
    mapped_paths: [facts.apps, app, "apps/%{app}.yaml"]`,
		"manifests/site.pp": "lookup('early', default_value => 1)\n$tier = 'front'\n" +
			"notify { \"${lookup('port', default_value => 1)}\": }",
	})
	s.warm(t)
	for file, unchecked := range map[string][]string{
		"roles/web": {"bare"}, "racks/b": {"bare"}, "racks/a": nil, "tiers/back": nil,
		"apps/blog": {"bare"}, "apps/shop": nil,
	} {
		result := run(t, s.change(t, testenv.Files{"data/" + file + ".yaml": "unused: 2\n"}), openSteady)
		if wantState(t, result, report.Unchecked, unchecked...); unchecked != nil {
			wantText(t, everything(t, result), "which has no value for these hosts")
		}
	}
}
