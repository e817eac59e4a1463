package puppet_test

import (
	"maps"
	"strings"

	"fleetdiff/internal/testkit/testenv"
)

const (
	app    = "site/app/"
	extras = "site/extras/"
)

// smallSite has one host for each way of using a file, so that a test can tell exactly whom an edit selects.
func smallSite(more testenv.Files) testenv.Files {
	files := testenv.Files{
		"README.md":        "A control repository.\n",
		"environment.conf": "modulepath = site:$basemodulepath\nconfig_version = scripts/absent.sh\n",
		"hiera.yaml": `version: 5
defaults: {datadir: data, data_hash: yaml_data}
hierarchy:
  - {name: node, path: "nodes/%{trusted.certname}.yaml"}
  - {name: drop-ins, glob: "drop/%{facts.role}/*.yaml"}
  - {name: encrypted, lookup_key: eyaml_lookup_key, path: secret.eyaml, options: {pkcs7_private_key: /absent.pem}}
  - {name: json, data_hash: json_data, path: common.json}
  - {name: common, path: common.yaml}
`,
		"manifests/site.pp": "node default { include \"app::${facts['role']}\" }\n",
		"data/common.yaml": "app::hiera::port: 80\napp::hiera::limits: {soft: 1, hard: 2}\nunused: 1\n" +
			"app::hiera::peer: \"%{lookup('peer')}\"\npeer: one\n",
		"data/common.json":         `{"app::hiera::colour": "red", "unread": 1}`,
		"data/secret.eyaml":        "app::secret::vault: ENC[PKCS7,MIIBfirstblock]\n",
		"data/nodes/x.yaml":        "unused: 1\n",
		app + "hiera.yaml":         "version: 5\nhierarchy: [{name: own, path: defaults.yaml}]\n",
		app + "data/defaults.yaml": "app::hiera::threads: 4\n",
		app + "manifests/hiera.pp": `class app::hiera ($port, $limits, $peer, $colour, $threads) {
  file { '/etc/app.conf': content => "port=${port}\npeer=${peer}\ncolour=${colour}\nthreads=${threads}\n" }
  notify { 'limits': message => $limits }
}
`,
		app + "manifests/typed.pp": "class app::typed (Optional[App::Outer] $unset = undef, " +
			"App::Port $port = 8080) { notify { \"port ${port}\": } }\n",
		app + "types/port.pp":       "type App::Port = App::Number\n",
		app + "types/number.pp":     "type App::Number = Integer[1, 65535]\n",
		app + "types/outer.pp":      "type App::Outer = String\n",
		app + "functions/double.pp": "function app::double($n) { $n * 2 }\n",
		app + "manifests/code.pp": `class app::code {
  app::unit { 'one': size => app::double(2) }
  if defined('extras::optional') { include extras::optional }
  file { '/etc/epp': content => epp('app/page') }
  file { '/etc/erb': content => template('app/page.erb') }
  file { '/etc/either': content => file('app/first.txt', 'app/second.txt') }
}
`,
		app + "manifests/unit.pp":  "define app::unit ($size) { notify { \"unit ${title}\": message => $size } }\n",
		app + "templates/page.epp": "epp\n",
		app + "templates/page.erb": "erb\n",
		app + "files/second.txt":   "second\n",
		app + "manifests/served.pp": `class app::served {
  file { '/etc/one':
    source => ['puppet:///modules/app/one.local', 'puppet://server/modules/app/one', 'puppet:///modules/app/never'] }
  file { '/opt/tree': ensure => directory, recurse => true, ignore => '*.bak', source => 'puppet:///modules/app/tree' }
  file { '/etc/logo': source => 'puppet:///modules/app/logo.bin' }
}
`,
		app + "files/one":            "one\n",
		app + "files/tree/README.md": "served\n",
		app + "files/logo.bin":       "\xff\x00\x01",
		app + "manifests/secret.pp": `class app::secret ($vault) {
  file { '/etc/vault': content => "open with ${vault}\n" }
}
`,
		app + "manifests/ruby.pp": "class app::ruby { notify { 'table': message => app::table() } }\n",
		app + "files/table.yaml":  "size: 1\n",
		app + "lib/puppet/functions/app/table.rb": `Puppet::Functions.create_function(:'app::table') do
  def table
    $app_table ||= YAML.load_file(File.join(closure_scope.environment.module('app').path, 'files/table.yaml'))
  end
end
`,
		extras + "manifests/unused.pp": "class extras::unused { }\n",
	}
	// The last two come last, since what Ruby code reads counts for every later host.
	for _, host := range []string{"code", "hiera1", "hiera2", "secret", "served",
		"typed1", "typed2", "zruby1", "zruby2"} {
		role := strings.TrimRight(strings.TrimPrefix(host, "z"), "12")
		files["facts/"+host+".yaml"] = "role: " + role + "\n"
	}
	maps.Copy(files, more)
	return files
}

// oneClass is a site whose only host, "host", gets the given code.
func oneClass(code string, more testenv.Files) testenv.Files {
	files := testenv.Files{"environment.conf": "", "facts/host.json": `{"role": "app"}`, "manifests/site.pp": code}
	maps.Copy(files, more)
	return files
}
