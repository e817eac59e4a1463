package puppet_test

import (
	"cmp"
	"os"
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

func TestThePuppetDBQueryModuleIsAnswered(t *testing.T) {
	const webs = "node web1 { class { 'm::web': port => 81 } }\n"
	const askers = `
node nodes { notify { 'nodes': message => query_nodes('Class[M::Web]').join(' ') } }
node values { notify { 'values': message => query_nodes('Class[M::Web]', 'ip').join(' ') } }
node facts { notify { 'facts': message => query_facts('Class[M::Web]', ['ip']).map |$h, $f| { $f['ip'] }.join('+') } }
node resources {
  $found = query_resources('role=web', 'Class[M::Web]')
  notify { 'resources': message => $found.map |$r| { $r['parameters']['port'] }.join(' and ') }
}
node /^hiera/ { notify { 'hiera': message => lookup('backends').join(', ') } }`
	files := withHosts("nodes values facts resources hiera1 hiera2", testenv.Files{
		".fleetdiff.yml": "puppet: {hiera_config: global.yaml}",
		"global.yaml": "version: 5\nhierarchy:\n- {name: PuppetDB, lookup_key: puppetdb_lookup_key}\n" +
			"- {name: common, path: common.yaml, data_hash: yaml_data}",
		"facts/web1.yaml": "{role: web, ip: 192.0.2.1}", "facts/web2.yaml": "{role: web, ip: 192.0.2.2}",
		"data/common.yaml":           "backends::_nodequery: ['Class[M::Web]', ip]",
		"modules/m/manifests/web.pp": "class m::web ($port) { }",
		"manifests/site.pp":          webs + "node web2 { }" + askers,
	})
	module := cmp.Or(os.Getenv("FLEETDIFF_TEST_PUPPETDBQUERY"), "testdata/puppetdbquery")
	for name, text := range testenv.Read(t, module+"/lib") {
		files["modules/puppetdbquery/lib/"+name] = text
	}
	s := newSite(t, files)
	result := run(t, s.change(t, testenv.Files{
		"manifests/site.pp": webs + "node web2 { class { 'm::web': port => 82 } }" + askers,
	}), openSteady)
	wantState(t, result, report.Changed, "facts", "hiera1", "hiera2", "nodes", "resources", "values", "web2")
	wantText(t, everything(t, result),
		"web1 web2", "192.0.2.1 192.0.2.2", "192.0.2.1+192.0.2.2", "81 and 82", "192.0.2.1, 192.0.2.2")

	result = run(t, s.change(t, testenv.Files{"data/common.yaml": "backends::_nodequery: role=web"}), openSteady)
	wantState(t, result, report.Changed, "hiera1", "hiera2")
	wantText(t, everything(t, result), "web1, web2")
}
