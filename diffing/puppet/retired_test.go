package puppet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

func TestADecommissionedHostIsRemoved(t *testing.T) {
	const nodes = `node /^web/ { @@notify { $trusted['certname']: message => lookup('port') } }
node dead { fail('long ago') }
node hidden { include m }
node lb { Notify <<| |>> }
`
	s := newSite(t, withHosts("dead hidden lb named unlisted web1 web2 web3", testenv.Files{
		".fleetdiff.yml": "puppet: {enc: [enc]}", "enc": "#!/bin/sh\ngrep -qw $1 hosts && echo {}\n",
		"hosts":          "dead hidden lb named unlisted web1 web2 web3",
		"hiera.yaml":     "version: 5\nhierarchy: [{name: own, path: '%{trusted.certname}.yaml'}]",
		"data/web1.yaml": "port: 1", "data/web2.yaml": "port: 2", "data/web3.yaml": "port: 3",
		"manifests/site.pp":           nodes + "node unlisted { }\nnode named { @@notify { 'named': } }",
		"modules/m/manifests/init.pp": "class m { }",
	}))
	must(t, os.Chmod(filepath.Join(s.dir, "enc"), 0o755))
	testenv.Commit(t, s.dir, "Make the ENC executable", nil)
	change := testenv.Files{
		"manifests/site.pp": nodes + "node unlisted { }", "data/web1.yaml": testenv.Deleted,
		"hosts": "dead hidden lb named web1 web2 web3", "modules/m/manifests/init.pp": "class m { fail('new') }",
	}
	for host := range strings.FieldsSeq("dead hidden named unlisted web1 web2") {
		change["facts/"+host+".yaml"] = testenv.Deleted
	}
	for range 2 { // with an empty cache, and a filled one
		result := run(t, s.change(t, change), openSteady)
		wantState(t, result, report.Removed, "dead", "named", "unlisted", "web1", "web2")
		wantState(t, result, report.Broken, "hidden")
		wantState(t, result, report.Changed, "lb")
		text := everything(t, result)
		wantText(t, text, "delete Notify[named]", "delete Notify[web1]", "delete Notify[web2]", "still compiled")
		wantNone(t, text, "Notify[web3]", "compiled with the old facts")
		wantText(t, strings.Join(result.Verdict.Warnings, "\n"), "5 hosts are removed, and no longer checked")
		if result.Verdict.Pass {
			t.Error("deleting a broken host's facts opens the gate")
		}
	}
}
