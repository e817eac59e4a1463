package puppet_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

func TestOnlyAnExporterAndItsCollectorsAreCompiled(t *testing.T) {
	files := withHosts("lb0 lb1 mon", testenv.Files{
		"hiera.yaml":       "version: 5\nhierarchy: [{name: all, paths: ['%{trusted.certname}.yaml', common.yaml]}]",
		"data/common.yaml": "port: 80\nmotd: hello",
		"manifests/site.pp": `node /^web\d*(\d)$/ {
  @@notify { $trusted['certname']: message => lookup('port'), tag => "pool${Integer($1) % 2}" }
  notify { 'motd': message => lookup('motd') }
}
node /^lb(\d)$/ { Notify <<| tag == "pool${1}" |>> }
node mon { Notify <<| |>> }`,
	})
	for i := range 197 {
		files[fmt.Sprintf("facts/web%d.yaml", i)] = "{}"
	}
	s := newSite(t, files)
	var seen witness
	enginetest.Warm(t, s.job(t, "main"), seen.find)
	for edit, want := range map[string][]string{"port: 81": {"lb1", "mon", "web7"}, "motd: other": {"web7"}} {
		result := run(t, s.change(t, testenv.Files{"data/web7.yaml": edit}), seen.find)
		wantState(t, result, report.Changed, want...)
		compiled := slices.Sorted(maps.Keys(seen.compiled[1]))
		if !slices.Equal(compiled, want) || len(seen.compiled[0]) > 0 {
			t.Errorf("%s: compiled %v on the base and %v on the head", edit, seen.compiled[0], seen.compiled[1])
		}
		t.Log(edit, seen.compiled)
	}
}

const (
	function  = "Puppet::Functions.create_function(:%s) do\n  def %[1]s\n    %s\n  end\nend\n"
	functions = "modules/m/lib/puppet/functions/"
)

// crossingSite has a host for each way to learn web's port, and for each way in which that can go wrong.
func crossingSite(port string) testenv.Files {
	return withHosts("web twin lb own keeps keeps2 action client module typo clash dangling", testenv.Files{
		"manifests/site.pp": `$port = ` + port + `
$pql = 'resources[parameters] { type = "M::Member" and exported = true }'
node web {
  $plain = Sensitive("unwrapped-secret-${port}").unwrap
  @@m::member { 'web': port => $port, note => "uses ${plain}", token => Sensitive("dropped-secret-${port}") }
  @@notify { 'same': }
}
node twin { if $port == 81 { @@notify { 'same': } } }
node lb { M::Member <<| |>> ~> service { 'lb': } }
node own { @@notify { 'own': message => $port, tag => own } Notify <<| tag == own |>> { withpath => true } }
node /^keeps/ { notify { 'port': message => remembered() } }
node action { notify { 'port': message => through_action() } }
node client { notify { 'port': message => through_client() } }
node module { notify { 'port': message => through_module() } }
node typo { if $port == 81 { puppetdb_query('nodes { certnam = "a" }') } }
node clash { Notify <<| title == 'same' |>> }
node dangling { @@notify { 'far': } if $port == 81 { notify { 'near': require => Notify['far'] } } }`,
		"modules/m/manifests/member.pp": "define m::member ($port, $note, $token = 'none') {\n" +
			"  file { \"/members/${title}\": content => \"port ${port}, ${note}, token ${token}\\n\" }\n}",
		functions + "remembered.rb": fmt.Sprintf(function, "remembered",
			`@rows ||= call_function('puppetdb_query', closure_scope['pql']).map { |row| row['parameters']['port'] }`),
		functions + "through_action.rb": "require 'puppet/util/puppetdb'\n" + fmt.Sprintf(function, "through_action",
			`query = URI.encode_www_form(query: '["=", "type", "M::Member"]', limit: 1,
                                order_by: '[{"field": "certname", "order": "desc"}]')
    response = Puppet::Util::Puppetdb::Http.action("/pdb/query/v4/resources?#{query}", :query) do |http, uri, ssl|
      http.get(uri, options: { ssl_context: ssl })
    end
    JSON.parse(response.body).map { |row| row['parameters']['port'] }`),
		functions + "through_module.rb": fmt.Sprintf(function, "through_module", // as puppetdbquery's functions ask
			`query = ['and', ['=', 'type', 'M::Member'], ['=', 'exported', true]]
    PuppetDB::Connection.new.query(:resources, query, extract: :parameters).map { |row| row['parameters']['port'] }`),
		functions + "through_client.rb": fmt.Sprintf(function, "through_client",
			`uri = URI.join(Puppet::Util::Puppetdb.config.server_urls.first, '/pdb/query/v4')
    response = Net::HTTP.post(uri, JSON.generate(query: closure_scope['pql']), 'Content-Type' => 'application/json')
    JSON.parse(response.body).map { |row| row['parameters']['port'] }`),
	})
}

func TestChangesCrossHosts(t *testing.T) {
	result := run(t, newSite(t, crossingSite("80")).change(t, crossingSite("81")), openSteady)
	wantState(t, result, report.Changed, "action", "client", "keeps", "keeps2", "lb", "module", "own", "twin", "web")
	wantState(t, result, report.Broken, "clash", "dangling", "typo")
	wantState(t, result, report.Unchecked)
	text := everything(t, result)
	wantNone(t, text, "unwrapped-secret", "dropped-secret")
	wantText(t, text, "port 81, uses ‹new secret›, token none", "Notify[same], from `twin` and `web`",
		"PuppetDB refuses the query", "Notify[far] is exported but not collected")
	if got := edit(t, result, "Notify[port]"); len(got.Targets) != 5 {
		t.Errorf("not all queries give the same: %+v", got)
	}
	if got := edit(t, result, "File[/members/web]").Through; !slices.Equal(got, []string{"web"}) {
		t.Errorf("the member came through %v", got)
	}
	if len(result.Effects) != 1 || result.Effects[0].Address != "Service[lb]" {
		t.Errorf("got the effects %+v", result.Effects)
	}
}

func TestAQueryWithoutAnAnswerIsNoEmptyList(t *testing.T) {
	s := newSite(t, withHosts("field route swallowed", testenv.Files{
		"manifests/site.pp": "node default {}",
		functions + "swallowed.rb": fmt.Sprintf(function, "swallowed",
			`Puppet::Util::Puppetdb.query_puppetdb('reports[certname] {}') rescue []`),
		functions + "route.rb": fmt.Sprintf(function, "route",
			`Net::HTTP.get(URI.join(Puppet::Util::Puppetdb.config.server_urls.first, '/pdb/meta/v1/version'))`),
	}))
	result := run(t, s.change(t, testenv.Files{"manifests/site.pp": `node swallowed { swallowed() }
node route { route() }
node field { notice(puppetdb_query('nodes {}')[0]['report_timestamp']) }`}), openSteady)
	wantState(t, result, report.Unchecked, "field", "route", "swallowed")
	wantText(t, everything(t, result), "`reports[certname] {}` was not answered", "/pdb/meta/v1/version",
		"only PuppetDB knows `report_timestamp`")
}

func TestAnUnansweredQueryCountsOnlyIfTheChangeMayActThroughIt(t *testing.T) {
	const nodes = `node stops { $rows = puppetdb_query('reports[certname] {}') include m }
node collects { Notify <<| |>> }
node counts { notify { "${puppetdb_query('nodes[certname] {}').length} hosts": } }
node other { @@notify { 'other': message => 1 } }`
	s := newSite(t, withHosts("collects counts other stops", testenv.Files{
		".fleetdiff.yml":    "puppet: {inert: ['terraform/*']}",
		"manifests/site.pp": nodes, "modules/m/manifests/init.pp": "class m { }",
	}))
	harmless := testenv.Files{"README.md": "", "terraform/main.tf": "", "facts/other.yaml": "{newer: facts}"}
	for _, all := range []bool{false, true} { // the first run fills the cache
		job := s.change(t, harmless)
		job.All = all
		result := run(t, job, openSteady)
		wantState(t, result, report.Unchanged, "collects", "counts", "other", "stops")
		wantText(t, everything(t, result), "stops at a PuppetDB query")
	}
	site := func(old, text string) testenv.Files {
		return testenv.Files{"manifests/site.pp": strings.Replace(nodes, old, text, 1)}
	}
	const unanswered = "`reports[certname] {}` was not answered"
	for _, c := range []struct {
		files testenv.Files
		shown string
	}{
		{testenv.Files{"modules/m/manifests/init.pp": "class m { @@notify { 'unseen': } }"}, unanswered},
		{testenv.Files{"texts/any": ""}, "may alter the resources of `stops`"},
		{testenv.Files{"facts/other.yaml": testenv.Deleted}, "create Notify[3 hosts]"},
		{site("=> 1", "=> 2"), "update Notify[other]"},
		{site("reports", "nodes"), "Before the change: The PuppetDB query " + unanswered},
	} {
		result := run(t, s.change(t, c.files), openSteady)
		wantState(t, result, report.Unchecked, "collects", "stops")
		wantText(t, everything(t, result), c.shown)
	}
}

func TestAQueryOfAnyLengthIsAnsweredAndShowsNoSecret(t *testing.T) {
	s := newSite(t, withHosts("lengths asker", testenv.Files{
		"manifests/site.pp": "node default {}",
		"hiera.yaml":        "version: 5\nhierarchy: [{name: all, path: all.yaml}]\n",
		"data/all.yaml":     "db_password: known-by-its-name",
	}))
	result := run(t, s.change(t, testenv.Files{"manifests/site.pp": `
node lengths { 130.each |$n| { puppetdb_query("nodes[certname] { certname = '${sprintf("%0${$n + 1}d", 0)}' }") } }
node asker { puppetdb_query("reports[certname] { certname = '${lookup('db_password')}' }") }`}), openSteady)
	wantState(t, result, report.Unchecked, "asker")
	wantText(t, everything(t, result), "`reports[certname] { certname = '‹secret›' }` was not answered")
}

func TestAnUntouchedExportersSecretsStayHidden(t *testing.T) {
	s := newSite(t, withHosts("db client", testenv.Files{
		"manifests/site.pp": "node db { include m::db }\nnode client { Login <<| |>> }\n" +
			"define login ($line) { file { '/login': content => epp('m/login.epp', { line => $line }) } }",
		"modules/m/manifests/db.pp": `class m::db ($password = 'known-by-its-name') {
  @@login { 'db': line => "first ${password} then ${Sensitive('marked-as-such').unwrap} last" }
}`,
		"modules/m/templates/login.epp": "old <%= $line %>\n",
	}))
	for range 2 { // the second run finds the exporter in the cache
		result := run(t, s.change(t, testenv.Files{"modules/m/templates/login.epp": "new <%= $line %>\n"}), openSteady)
		wantState(t, result, report.Changed, "client")
		text := everything(t, result)
		wantText(t, text, "new first ‹secret› then ‹secret› last")
		wantNone(t, text, "known-by-its-name", "marked-as-such")
	}
}
