package puppet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

// A large site's repository: no environment.conf, and much that only its Puppet server knows.
func largeSite(granted string) testenv.Files {
	return testenv.Files{
		".fleetdiff.yml": `puppet:
  root: ops
  facts: ` + granted + `/facts
  modulepath: [/srv/private/modules, ops/modules, vendor]
  hiera_config: ops/modules/server/files/hiera.yaml
  paths:
    /etc/puppet/hieradata: ops/hieradata
    /etc/puppet/private: /srv/private
  file_mounts: {volatile: ops/volatile}
  rubylib: [ops/lib]
  preload: ops/preload.rb
  enc: [ops/bin/enc, --yaml]
  settings: {strict_variables: true}
`,
		"ops/modules/server/files/hiera.yaml": `version: 5
hierarchy:
  - {name: private, datadir: /etc/puppet/private/hieradata, path: common.yaml, data_hash: yaml_data}
  - {name: public, datadir: "/etc/puppet/hieradata", path: common.yaml, data_hash: yaml_data}
`,
		"ops/hieradata/common.yaml": "web::port: 80\n",
		"ops/volatile/list":         "first\n",
		"ops/lib/site_dns.rb":       "module SiteDNS\n  def self.address = '192.0.2.1'\nend\n",
		"ops/preload.rb":            "require 'site_dns'\n",
		"ops/bin/enc":               "#!/bin/sh\ntest \"$1\" = --yaml && cat \"enc/$2\"\n",
		"ops/enc/web": "classes: {web: {colour: red}}\nparameters: {tier: front}\n" +
			"environment: production\n",
		"ops/enc/idle": "classes: [web]\nenvironment: staging\n",
		"ops/modules/web/manifests/init.pp": `class web ($port, $colour, $phrase) {
  include vendored, passwords
  $address = inline_template('<%= SiteDNS.address %>')
  $all = [$port, $colour, $tier, $environment, $address, $settings::strict_variables,
          $phrase, $passwords::word, file('passwords/key')]
  file { '/etc/web': content => "${all.join(' ')}\n" }
  file { '/etc/list': source => 'puppet:///volatile/list' }
  if $port != 80 { file { '/etc/key': source => 'puppet:///modules/passwords/served' } }
}
`,
		"vendor/vendored/manifests/init.pp": "class vendored { }",
	}
}

func TestLargeControlRepository(t *testing.T) {
	private := testenv.NewRepo(t, testenv.Files{
		"hieradata/common.yaml":               "web::phrase: private phrase\n",
		"modules/passwords/manifests/init.pp": "class passwords { $word = 'private variable' }",
		"modules/passwords/files/key":         "private file",
		"modules/passwords/files/served":      "private source",
	})
	granted := t.TempDir()
	testenv.Write(t, granted, testenv.Files{"facts/web.yaml": "{}", "facts/idle.yaml": "{}"})
	for _, unconfined := range []bool{false, true} {
		s := newSite(t, largeSite(granted))
		must(t, os.Chmod(filepath.Join(s.dir, "ops/bin/enc"), 0o755))
		testenv.Commit(t, s.dir, "Make the ENC executable", nil)
		s.grants.NoSandbox, s.grants.Paths = unconfined, []string{granted}
		s.grants.Puppet.Repositories = []config.Repository{{URL: private, Ref: "main", Path: "/srv/private"}}
		result := run(t, s.change(t, testenv.Files{"ops/hieradata/common.yaml": "web::port: 81\n",
			"ops/volatile/list": "second\n"}), openSteady)
		wantState(t, result, report.Changed, "web")
		wantState(t, result, report.Unchanged, "idle")
		text := everything(t, result)
		wantText(t, text, "81 red front production 192.0.2.1 true ‹secret› ‹secret› ‹secret›",
			"second", "create File[/etc/key]", "`staging`")
		wantNone(t, text, "private phrase", "private variable", "private file", "private source")
		for path, want := range map[string]string{
			"ops/hieradata/common.yaml": "web", "ops/hieradata/other.yaml": "",
			"vendor/vendored/manifests/init.pp": "web",
		} {
			hosts, reasons := selected(t, s.change(t, testenv.Files{path: "web::port: 82\n"}))
			if strings.Join(hosts, " ") != want {
				t.Errorf("%s selected %v, want %s\n%s", path, hosts, want, reasons)
			}
		}
	}
}

func TestENCMayReadTracedFiles(t *testing.T) {
	s := newSite(t, oneClass("notify { 'n': message => $tier }", testenv.Files{
		".fleetdiff.yml": "puppet: {enc: [enc]}\n", "facts/other.yaml": "{}", "facts/unknown.yaml": "{}",
		"enc": "#!/bin/sh\ncat modules/m/files/$1\n", "modules/m/files/host": "parameters: {tier: 1}\n",
		"modules/m/files/other": "parameters: {tier: 1}\n", "modules/m/files/unknown": "parameters: {tier: 1}\n",
	}))
	must(t, os.Chmod(filepath.Join(s.dir, "enc"), 0o755))
	testenv.Commit(t, s.dir, "Make the ENC executable", nil)
	s.warm(t)
	job := s.change(t, testenv.Files{"modules/m/files/host": "parameters: {tier: 2}\n",
		"modules/m/files/unknown": testenv.Deleted})
	if hosts, reasons := selected(t, job); strings.Join(hosts, " ") != "host unknown" {
		t.Errorf("selected %v\n%s", hosts, reasons)
	}
	result := run(t, job, openSteady)
	wantState(t, result, report.Changed, "host")
	wantState(t, result, report.Unchecked, "unknown")
}

func TestSettingsCannotReachPastTheGrants(t *testing.T) {
	granted, other := t.TempDir(), t.TempDir()
	must(t, os.Symlink(other, filepath.Join(granted, "link")))
	for _, setting := range []string{"facts: " + other, "facts: " + granted + "/link", "facts: " + granted + "/..",
		"enc: [" + other + "]", "paths: {/srv/data: " + other + "}", "file_mounts: {m: " + other + "}"} {
		s := newSite(t, oneClass("", testenv.Files{".fleetdiff.yml": "puppet:\n  " + setting + "\n"}))
		s.grants.Paths = []string{granted}
		if _, err := enginetest.Find(t, s.job(t, "main"), puppet.Find); err == nil ||
			!strings.Contains(err.Error(), "outside the repository") {
			t.Errorf("%s: %v", setting, err)
		}
	}
	for _, setting := range []string{"root: ../up", "preload: ../up.rb",
		"paths: {/usr/bin: bin}", "paths: {relative: bin}",
		"compiler: fast", "puppetfile: librarian", "environment: a/b", `settings: {strict: "off\nother = 1"}`} {
		if _, err := config.Parse(config.FileName, []byte("puppet:\n  "+setting+"\n")); err == nil ||
			!strings.Contains(err.Error(), "puppet") {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestEnvironmentsAreFound(t *testing.T) {
	for want, files := range map[string]testenv.Files{
		"":       {"environment.conf": "", "README.md": ""},
		"puppet": oneClass("", testenv.Files{"inner/environment.conf": "", "inner/facts/a.yaml": ""}),
		"puppet:environments/dev puppet:environments/live": {
			"environments/dev/environment.conf": "", "environments/dev/facts/a.yaml": "",
			"environments/live/environment.conf": "", "environments/live/facts/a.yaml": "",
		},
	} {
		engines, err := enginetest.Find(t, newSite(t, files).job(t, "main"), puppet.Find)
		var names []string
		for _, engine := range engines {
			names = append(names, engine.Info().Name)
		}
		if err != nil || strings.Join(names, " ") != want {
			t.Errorf("got %v, %v; want %s", names, err, want)
		}
	}
}

func TestPuppetfile(t *testing.T) {
	module := testenv.NewRepo(t, testenv.Files{
		"manifests/init.pp": "class motd { file { '/etc/motd': source => 'puppet:///modules/motd/text' } }",
		"files/text":        "first\n",
	})
	testenv.Git(t, module, "tag", "v1")
	testenv.Commit(t, module, "Reword", testenv.Files{"files/text": "second\n"})
	testenv.Git(t, module, "tag", "v2")
	puppetfile := func(tag string) string {
		return "mod 'motd',\n  :git => '" + module + "',\n  :tag => '" + tag + "'\n"
	}
	for _, installer := range []string{"r10k", "g10k"} {
		t.Run(installer, func(t *testing.T) {
			testenv.Program(t, installer)
			s := newSite(t, oneClass("include motd", testenv.Files{"Puppetfile": puppetfile("v1"),
				".fleetdiff.yml": "puppet: {puppetfile: " + installer + "}\n"}))
			s.grants.Paths = []string{module}
			result := run(t, s.change(t, testenv.Files{"Puppetfile": puppetfile("v2")}), openSteady)
			wantState(t, result, report.Changed, "host")
			wantText(t, everything(t, result), "second")
			if installer == "g10k" {
				wantState(t, run(t, s.change(t, testenv.Files{"Puppetfile": puppetfile("absent")}), openSteady),
					report.Unchecked, "host")
			}
		})
	}
	testenv.Git(t, module, "branch", "production", "v1")
	for _, installer := range []string{"r10k", "g10k"} {
		for branch, want := range map[string]string{"production": "first", "other": "second"} {
			t.Run(installer+" on the control branch "+branch, func(t *testing.T) {
				testenv.Program(t, installer)
				s := newSite(t, oneClass("", testenv.Files{
					".fleetdiff.yml": "puppet: {puppetfile: " + installer + "}\n",
					"Puppetfile": "mod 'motd',\n  :git => '" + module + "',\n" +
						"  :branch => :control_branch,\n  :default_branch => 'main'\n",
				}))
				s.grants.Paths = []string{module}
				job := s.change(t, testenv.Files{"manifests/site.pp": "include motd"})
				origin := git.Origin{Branch: branch}
				job.Base, job.Head = job.Base.From(origin), job.Head.From(origin)
				wantText(t, everything(t, run(t, job, openSteady)), want)
			})
		}
	}
	t.Run("off", func(t *testing.T) {
		s := newSite(t, oneClass("", testenv.Files{"Puppetfile": puppetfile("v1"),
			".fleetdiff.yml": "puppet: {puppetfile: off}\n"}))
		wantState(t, run(t, s.change(t, testenv.Files{"Puppetfile": puppetfile("v2")}), openSteady),
			report.Unchecked, "host")
	})
	t.Run("out of reach", func(t *testing.T) {
		s := newSite(t, oneClass("", testenv.Files{"Puppetfile": puppetfile("v1")}))
		result := run(t, s.change(t, testenv.Files{"manifests/site.pp": "notify { 'new': }"}), openSteady)
		wantState(t, result, report.Changed, "host")
		wantText(t, everything(t, result), "The `Puppetfile` was not installed")
	})
}
