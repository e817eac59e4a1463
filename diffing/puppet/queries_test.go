package puppet_test

import (
	"slices"
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

func TestQueriesSeeTheFactsThatAgentsSend(t *testing.T) {
	s := newSite(t, testenv.Files{
		"environment.conf":            "",
		"facts/fw.yaml":               "role: firewall\n",
		"facts/web1.example.org.yaml": "role: web\npuppetversion: 7.23.0\nnetworking: {ip: 192.0.2.1}\n",
		"facts/web2.example.org.json": `{"role": "web", "puppetversion": "7.23.0", "networking": {"ip": "192.0.2.2"}}`,
		"manifests/site.pp": `node fw {
  puppetdb_query('inventory { facts.role = "web" and trusted.domain = "example.org" }').each |$node| {
    notify { "allow ${node['trusted']['hostname']} from ${node['facts']['ipaddress']}": }
  }
}
node default {}`,
	})
	result := run(t, s.change(t, testenv.Files{
		"facts/web3.example.org.yaml": "role: web\npuppetversion: 7.23.0\nnetworking: {ip: 192.0.2.3}\n",
	}), openSteady)
	wantState(t, result, report.Unchecked)
	if added := edit(t, result, "Notify[allow web3 from 192.0.2.3]"); len(result.Edits) != 1 {
		t.Errorf("only %s should be new:\n%s", added.Address, everything(t, result))
	}
}

func TestAHostIsKnownByTheCertnameInItsFacts(t *testing.T) {
	site := func(port string) testenv.Files {
		return withHosts("asks", testenv.Files{
			"facts/web.yaml":  "{name: web.example.org, values: {ip: 192.0.2.1}}",
			"facts/idle.yaml": "{name: idle.example.org, values: {}}",
			"manifests/site.pp": `node 'web.example.org' { @@notify { 'web': message => ` + port + ` } Notify <<| |>> }
node 'idle.example.org' { }
node asks {
  $web = puppetdb_query('resources[parameters] { certname = "web.example.org" and title = "web" }')
  $all = puppetdb_query('nodes[certname] {}').map |$row| { $row['certname'] }
  notify { 'all': message => "${all.join(' ')} ${web.map |$row| { $row['parameters']['message'] }}" }
}`,
		})
	}
	result := run(t, newSite(t, site("80")).change(t, site("81")), openSteady)
	wantState(t, result, report.Changed, "asks", "web")
	wantText(t, everything(t, result), "asks idle.example.org web.example.org [81]")
	if through := edit(t, result, "Notify[all]").Through; !slices.Equal(through, []string{"web"}) {
		t.Errorf("it came through %v", through)
	}
}
