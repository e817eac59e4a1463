package puppet_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

const showcase = `class inner { }
class outer { include inner }
include outer
$hidden = Sensitive('marked-value-ONE')
file { '/unwrapped': content => "before ${hidden.unwrap} after\n" }
file { '/quiet': content => "quiet text ONE\n", show_diff => false }
file { '/looked-up': content => "use ${lookup('service::password')} here\n" }
file { '/deferred': content => Deferred('join', [['ONE']]) }
file { '/binary': content => Binary('text ONE', '%s') }
file { '/latin': content => file('app/latin') }
file { '/clock': content => "at ${Timestamp().strftime('%s%N')}\n" }
file { '/where': content => find_file('app/latin') }
file { '/elsewhere': source => 'puppet:///volatile/file' }
notify { 'hash': message => { 'same' => 1, 'nested' => { 80 => 'ONE' }, 'token' => Sensitive('short1') } }
service { 'daemon': }
@@file { '/exported': content => "from ONE\n" }
File <<| tag == 'peers' |>>
notify { 'peers': message => puppetdb_query('nodes {}') }
node default { include "app::${facts['role']}" }
`

func TestWhatLandsOnTheHost(t *testing.T) {
	base := smallSite(testenv.Files{"manifests/site.pp": showcase,
		app + "files/latin": "caf\xe9 1\n", app + "files/tree/old": "old\n"})
	base["data/common.yaml"] += "service::password: looked-up-ONE\n"
	s := newSite(t, base)
	next := strings.NewReplacer("ONE", "TWO", "short1", "short2",
		"include inner", "contain inner", "port: 80", "port: 81")
	result := run(t, s.change(t, testenv.Files{
		"manifests/site.pp":        next.Replace(showcase) + "File['/binary'] ~> Service['daemon']\n",
		"data/common.yaml":         next.Replace(base["data/common.yaml"]),
		"data/secret.eyaml":        "app::secret::vault: >\n  ENC[PKCS7,MIIB\n  otherblock]\n",
		app + "files/latin":        "caf\xe9 2\n",
		app + "files/one.local":    "local\n",
		app + "files/logo.bin":     "\xff\x00\x02",
		app + "files/tree/old":     testenv.Deleted,
		app + "files/tree/sub/new": "brand new\n",
		app + "files/tree/x.bak":   "ignored by the agent\n",
		"facts/code.yaml":          "role: typed\n",
		"facts/new.json":           "\ufeff" + `{"name": "new", "values": {"role": "typed"}}`,
	}), puppet.Find)
	wantState(t, result, report.Changed, strings.Fields(everyHost)...)
	wantState(t, result, report.Added, "new")
	text := everything(t, result)
	wantNone(t, text, "marked-value", "quiet text", "looked-up-", "short1", "short2",
		"otherblock", "ignored by the agent", "File[/where]", "App::Unit")
	wantText(t, text, "before ‹new secret› after", "use ‹new secret› here",
		"open with ‹new secret›", "text TWO", "brand new", "from TWO",
		"update @@File[/exported]", "update File[/deferred]", "update File[/latin]",
		"update File[/quiet]", "update File[/etc/logo]",
		"Service[daemon]", "(contained in)", "unstable update File[/clock]",
		"puppet:///volatile", "compiled with the old facts")
	if fields := edit(t, result, "Notify[hash]").Fields; len(fields) != 2 || !strings.Contains(fields[0].Path, "80") {
		t.Errorf("a hash is not diffed by key: %+v", fields)
	}
	class := edit(t, result, "Class[App::Hiera]")
	if !class.PassThrough || !slices.Equal(class.Causes, []report.Cause{{File: "data/common.yaml", Line: 1}}) {
		t.Errorf("got %+v", class)
	}
	causes := edit(t, result, "File[/etc/one]").Causes
	if !slices.Equal(causes, []report.Cause{{File: app + "files/one.local", Line: 1}}) {
		t.Errorf("got %+v", causes)
	}
}

func TestAServedFolderFollowsLinksToFolders(t *testing.T) {
	code := "file { '/tree': source => 'puppet:///modules/m/tree', recurse => true, links => follow }"
	s := newSite(t, oneClass(code, testenv.Files{"modules/m/files/tree/a": "", "modules/m/files/shared/b": "old\n"}))
	must(t, os.Symlink("../shared", filepath.Join(s.dir, "modules/m/files/tree/linked")))
	testenv.Commit(t, s.dir, "Link a folder", nil)
	result := run(t, s.change(t, testenv.Files{"modules/m/files/shared/b": "new\n"}), openSteady)
	wantState(t, result, report.Changed, "host")
	wantText(t, everything(t, result), "linked/b")
}

func TestOneHostsFailureLeavesTheNextAlone(t *testing.T) {
	s := newSite(t, testenv.Files{
		"environment.conf": "",
		"manifests/site.pp": `node a { include m::sibling }
node b { include m }
node c1, c2 { include m::twice }
node d1, d2 { gadget { 'x': } }
node e { notify { 'x': message => template('m/t.erb') } }
node f { include m }`,
		"facts/a.yaml": "{}", "facts/b.yaml": "{}", "facts/c1.yaml": "{}", "facts/c2.yaml": "{}",
		"facts/d1.yaml": "{}", "facts/d2.yaml": "{}", "facts/e.yaml": "{}", "facts/f.yaml": "- not a map\n",
		"modules/m/manifests/init.pp":         "class m { }",
		"modules/m/manifests/sibling.pp":      "class m::sibling { }",
		"modules/m/manifests/twice.pp":        "class m::twice { }",
		"modules/m/templates/t.erb":           "fine",
		"modules/m/lib/puppet/type/gadget.rb": "Puppet::Type.newtype(:gadget) { newparam(:name) }",
	})
	result := run(t, s.change(t, testenv.Files{
		"modules/m/manifests/sibling.pp":            "class m::sibling {\n  notify { 'x' }\n}",
		"modules/m/manifests/twice.pp":              "class m::twice { }\nclass m::twice { }",
		"modules/m/templates/t.erb":                 "\n<%= raise 'no luck' %>",
		"modules/m/lib/puppet/provider/gadget/p.rb": "raise 'bad provider'",
	}), openSteady)
	wantState(t, result, report.Broken, "a", "c1", "c2", "d1", "d2", "e")
	wantState(t, result, report.Unchanged, "b")
	wantState(t, result, report.Unchecked, "f")
	places := map[string]int{}
	for _, failure := range result.Failures {
		places[failure.File] = failure.Line
	}
	if len(result.Failures) != 5 || places["modules/m/manifests/sibling.pp"] != 2 ||
		places["modules/m/templates/t.erb"] != 2 {
		t.Errorf("got %+v", result.Failures)
	}
	wantText(t, everything(t, result), "the facts of f cannot be read", "runs on the agents")
	wantNone(t, everything(t, result), "/etc/puppetlabs")
}

func TestPlainCompiler(t *testing.T) {
	code := "file { '/a': source => 'puppet:///modules/m/a' }\nif $trusted['certname'] == 'other' { include m }\n"
	s := newSite(t, oneClass(code, testenv.Files{
		".fleetdiff.yml": "puppet: {compiler: plain}\n", "facts/other.yaml": "{}",
		"modules/m/files/a": "one\n", "modules/m/manifests/init.pp": "class m { }",
	}))
	result := run(t, s.change(t, testenv.Files{"modules/m/files/a": "two\n",
		"modules/m/manifests/init.pp": "class m {\n  fail('stop')\n}"}), openSteady)
	wantState(t, result, report.Changed, "host")
	wantState(t, result, report.Broken, "other")
	f := result.Failures
	if len(f) != 1 || f[0].Message != "stop" || f[0].File != "modules/m/manifests/init.pp" || f[0].Line != 2 {
		t.Errorf("got %+v", f)
	}
	wantText(t, everything(t, result), "two")
}

func TestFreshBaseTraceSparesTheHead(t *testing.T) {
	// Two processes would disagree on this, so no edit means that the head was not compiled.
	s := newSite(t, oneClass("notify { 'n': message => inline_template('<%= rand %>') }",
		testenv.Files{"modules/m/files/a": "1"}))
	job := s.change(t, testenv.Files{"modules/m/files/a": "2"})
	job.Cache = nil
	wantState(t, run(t, job, openSteady), report.Unchanged, "host")
	job.All = true
	wantState(t, run(t, job, openSteady), report.Changed, "host")
}

func TestWhatNoCheckoutHoldsIsNeverUnchanged(t *testing.T) {
	s := newSite(t, oneClass("file { '/a': source => 'puppet:///modules/m/link' }",
		testenv.Files{"modules/m/files/a": "1"}))
	private := filepath.Join(t.TempDir(), "private")
	must(t, os.WriteFile(private, []byte("outside content"), 0o600))
	testenv.Git(t, s.dir, "checkout", "-qb", "link")
	must(t, os.Symlink(private, filepath.Join(s.dir, "modules/m/files/link")))
	testenv.Commit(t, s.dir, "Link out", nil)
	testenv.Git(t, s.dir, "checkout", "-qb", "submodule", "main")
	testenv.Git(t, s.dir, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",modules/sub")
	testenv.Git(t, s.dir, "commit", "-qm", "Add a submodule")
	for branch, want := range map[string]string{"link": "a symlink that leads nowhere",
		"submodule": "the submodule `modules/sub`"} {
		result := run(t, s.job(t, branch), openSteady)
		wantState(t, result, report.Unchecked, "host")
		wantText(t, everything(t, result), want)
		wantNone(t, everything(t, result), "outside content")
	}
}

func TestCompileThatNeverEndsIsUnchecked(t *testing.T) {
	s := newSite(t, oneClass("inline_template('<% sleep %>')",
		testenv.Files{".fleetdiff.yml": "puppet: {timeout: 200ms}\n"}))
	result := run(t, s.change(t, testenv.Files{"other": ""}), openSteady)
	wantState(t, result, report.Unchecked, "host")
	wantText(t, everything(t, result), "Puppet did not answer within 200ms")
}

func TestCheck(t *testing.T) {
	found, err := enginetest.One(t, newSite(t, oneClass("", nil)).job(t, "main"), puppet.Find).Check(t.Context())
	if err != nil || !strings.HasPrefix(found, "Puppet ") || !strings.Contains(found, ".") {
		t.Errorf("got %q, %v", found, err)
	}
}
