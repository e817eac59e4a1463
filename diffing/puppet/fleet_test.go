package puppet_test

import (
	"crypto/md5" //nolint:gosec // what the PostgreSQL module uses
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/puppet/catalog"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

// The hosts that each branch of the shared fleet changes or breaks, and the most that it may select.
var fleetBranches = []struct{ name, changed, broken, selected string }{
	{name: "hiera-host", changed: `web01\.ams`},
	{name: "hiera-role", changed: "cache"},
	{name: "hiera-common-one-role", changed: "lb"},
	{name: "hiera-common-all", changed: "."},
	{name: "hiera-common-shadowed", changed: `.*\.ams`},
	{name: "hiera-common-unused"},
	{name: "hiera-interpolated", changed: "pg"},
	{name: "hiera-new-file", changed: "queue"},
	{name: "hiera-new-key", changed: `queue.*\.nyc`},
	{name: "hiera-lookup-options", changed: "db", selected: "."},
	{name: "template-erb", changed: "queue"},
	{name: "source-file", changed: "bastion"},
	{name: "source-dir-new-file", changed: "batch"},
	{name: "source-fallback", changed: `batch.*\.nyc`},
	{name: "refactor-noop", selected: "bastion"},
	{name: "break-role", broken: "lb"},
	{name: "type-alias", broken: "bastion", selected: "."},
	{name: "remove-class", changed: "cache|batch"},
	{name: "secret", changed: "db|pg"},
	{name: "ruby-function", changed: "db|pg", selected: "."},
	{name: "ruby-helper", changed: "db|pg", selected: "."},
	{name: "non-ascii", changed: "bastion"},
	{name: "docs-only"},
}

func matching(report *report.Report, patterns ...string) []string {
	var names []string
	for _, target := range report.Targets {
		if slices.ContainsFunc(patterns, func(p string) bool {
			return p != "" && regexp.MustCompile("^(?:"+p+")").MatchString(target.Name)
		}) {
			names = append(names, target.Name)
		}
	}
	return names
}

func TestFleet(t *testing.T) {
	hosts, open := "16", openSteady
	if full {
		hosts, open = "200", puppet.Find
	}
	fleet := siteAt(t, testenv.Generate(t, "puppet/make-fleet", hosts))
	fleet.warm(t)
	for _, branch := range fleetBranches {
		t.Run(branch.name, func(t *testing.T) {
			job := fleet.job(t, branch.name)
			result := run(t, job, open)
			wantState(t, result, report.Changed, matching(result, branch.changed)...)
			wantState(t, result, report.Broken, matching(result, branch.broken)...)
			wantState(t, result, report.Unchecked)
			wantState(t, result, report.Failing)
			allowed := matching(result, branch.changed, branch.broken, branch.selected)
			for _, target := range result.Targets {
				if target.Evaluated && !slices.Contains(allowed, target.Name) {
					t.Errorf("%s was compiled because %s", target.Name, target.Reason)
				}
			}
			checkFleetBranch(t, branch.name, result)
			if !full {
				return
			}
			job.All = true
			all := run(t, job, open)
			for i, target := range all.Targets {
				if got := result.Targets[i]; got.State != target.State || got.Changed != target.Changed {
					t.Errorf("%s is %s (%d), but with --all %s (%d)",
						got.Name, got.State, got.Changed, target.State, target.Changed)
				}
			}
		})
	}
	t.Run("warm equals plain", func(t *testing.T) { compareWithPlain(t, fleet) })
}

func checkFleetBranch(t *testing.T, branch string, result *report.Report) {
	t.Helper()
	wantCause := func(address string, want report.Cause) {
		t.Helper()
		if got := edit(t, result, address).Causes; !slices.Equal(got, []report.Cause{want}) {
			t.Errorf("%s is caused by %v, want %v", address, got, want)
		}
	}
	switch text := everything(t, result); branch {
	case "secret":
		for _, version := range []string{"one", "two"} {
			password := "fake-app-secret-" + version
			hashed := fmt.Sprintf("%x", md5.Sum([]byte(password+"ledger"))) //nolint:gosec // see the import
			wantNone(t, text, "fake-root-secret-"+version, password, hashed)
		}
	case "hiera-common-all":
		wantCause("File[/etc/motd]", report.Cause{File: "data/common.yaml", Line: 10})
	case "source-file":
		wantText(t, text, "Logins are recorded.")
		wantCause("File[/etc/issue.net]", report.Cause{File: "site-modules/profile/files/banner.txt", Line: 1})
	case "non-ascii":
		wantText(t, text, "réservé à Åsa")
	case "break-role":
		if f := result.Failures; len(f) != 1 || f[0].Message != "Could not find class ::profile::missing" ||
			f[0].File != "site-modules/profile/manifests/lb.pp" || f[0].Line != 6 {
			t.Errorf("got %+v", f)
		}
	}
}

// noMetadata keeps Facter from asking for cloud metadata.
const noMetadata = `require 'facter'
require 'facter/util/resolvers/http'
%i[get_request put_request].each { |name| Facter::Util::Resolvers::Http.define_singleton_method(name) { |*| '' } }
`

// compareWithPlain holds the worker, after it has compiled other hosts,
// against Puppet's own command with nothing added.
func compareWithPlain(t *testing.T, fleet *site) {
	t.Helper()
	hosts := []string{"queue01.ams", "pg01.nyc", "web01.ams"}
	checked := hosts[2:]
	if full {
		hosts = append(hosts, "db01.ams", "lb01.nyc", "cache01.ams", "bastion01.nyc", "batch01.nyc")
		checked = hosts
	}
	job := fleet.job(t, "main")
	evaluator := enginetest.Open(t, job, puppet.Find, job.Base)
	dir := t.TempDir()
	must(t, job.Base.Checkout(dir+"/production"))
	testenv.Write(t, dir, testenv.Files{"no_metadata.rb": noMetadata})
	for _, short := range hosts {
		host := short + ".example.test"
		warm, err := evaluator.Evaluate(t.Context(), engine.Request{Target: host})
		if must(t, err); !slices.Contains(checked, short) {
			continue
		}
		output, err := exec.CommandContext(t.Context(), "bwrap", "--unshare-net",
			"--dev-bind", "/", "/", "--setenv", "LANG", "C.UTF-8",
			"--setenv", "RUBYOPT", "-r"+dir+"/no_metadata.rb", "puppet", "catalog", "compile", host,
			"--environmentpath", dir, "--basemodulepath", "/usr/share/puppet/modules",
			"--facts_terminus", "yaml", "--yamldir", dir+"/production",
			"--confdir", filepath.Join(dir, "conf"), "--vardir", filepath.Join(dir, "var"),
			"--render-as", "rich_data_json").Output()
		must(t, err)
		_, document := catalog.Document(output)
		plain := &engine.Snapshot{}
		printed := catalog.Compiled{Catalog: document, Exported: []byte(`{"resources": []}`), Served: []byte("{}")}
		must(t, printed.Fill(plain))
		if len(plain.Items) != len(warm.Items) || len(plain.Items) < 190 {
			t.Fatalf("%s has %d items warm and %d plain", host, len(warm.Items), len(plain.Items))
		}
		for i, item := range plain.Items {
			got := warm.Items[i]
			if got.Address != item.Address || got.Role != item.Role ||
				!value.Equal(withoutServed(got.Value), item.Value) {
				t.Errorf("%s: warm has %s %s, plain %s %s", host, got.Address, got.Value.AppendJSON(nil),
					item.Address, item.Value.AppendJSON(nil))
			}
		}
	}
}

func withoutServed(parameters *value.Value) *value.Value {
	if source := parameters.Get("source"); !strings.Contains(string(source.AppendJSON(nil)), "puppet:///") {
		return parameters
	}
	kept := map[string]*value.Value{}
	for name, v := range parameters.Entries() {
		if name != "content" && name != "files" {
			kept[name] = v
		}
	}
	return value.NewMap(kept)
}
