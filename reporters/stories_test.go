package reporters_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
	"fleetdiff/reporters"
)

var (
	summary = regexp.MustCompile(`<summary>(.*)</summary>`)
	tags    = strings.NewReplacer("<code>", "", "</code>", "")
)

func titlesOf(comment string) (titles []string) {
	for _, found := range summary.FindAllStringSubmatch(comment, -1) {
		titles = append(titles, tags.Replace(found[1]))
	}
	return titles
}

// keyReport has four hosts of 100 keys, and the given edits.
func keyReport(edits ...report.Edit) *report.Report {
	result := &report.Report{Verdict: report.Verdict{Pass: true}, Edits: edits,
		Engines: report.Engines{{Name: "reclass", Noun: "host", Unit: "key"}}}
	for _, name := range []string{"db1", "db2", "web1", "web2"} {
		result.Targets = append(result.Targets,
			report.Target{Name: name, Engine: "reclass", State: report.Changed, Total: 100, Changed: 50, Percent: 50})
	}
	return result
}

func keyEdit(action report.Action, address, hosts string, causes ...report.Cause) report.Edit {
	return report.Edit{Engine: "reclass", Action: action, Attribution: report.Caused, Address: address,
		Targets: strings.Fields(hosts), Causes: causes,
		Fields: []report.Field{{Diff: []report.Line{{Op: report.Plus, Text: address + hosts}}}}}
}

func TestTitles(t *testing.T) {
	a, b := report.Cause{File: "a.yml", Line: 4}, report.Cause{File: "b.yml", Line: 9}
	subtree := keyEdit(report.Delete, "users:alice", "db1", a)
	subtree.Leaves = 7
	for name, c := range map[string]struct {
		edits []report.Edit
		want  []string
	}{
		"one cause is one story": {
			[]report.Edit{keyEdit(report.Update, "url", "web1", a), keyEdit(report.Update, "url", "web2", a),
				keyEdit(report.Update, "password", "db1", a)},
			[]string{"3 hosts (1% of keys): update url, password · a.yml:4"},
		},
		"two causes on the same hosts are two": {
			[]report.Edit{keyEdit(report.Update, "x", "db1 db2", a), keyEdit(report.Create, "y", "db1 db2", b)},
			[]string{"2 hosts (1% of keys): update x · a.yml:4", "2 hosts (1% of keys): add y · b.yml:9"},
		},
		"each host's own file": {
			[]report.Edit{keyEdit(report.Update, "port", "db1", a), keyEdit(report.Update, "port", "db2", b)},
			[]string{"2 hosts (1% of keys): update port · a.yml and 1 more file"},
		},
		"removals lead": {
			[]report.Edit{keyEdit(report.Update, "motd", "db1", a), subtree,
				keyEdit(report.Delete, "users:bob", "db1", a), keyEdit(report.Delete, "users:eve", "db1", a)},
			[]string{"db1 (10% of keys): remove users:alice, users:bob and change 2 more · a.yml:4"},
		},
		"no two are alike": {
			[]report.Edit{keyEdit(report.Update, "a", "db1 db2"), keyEdit(report.Update, "b", "db1 db2"),
				keyEdit(report.Update, "c", "db1 db2"), keyEdit(report.Update, "a", "web1 web2"),
				keyEdit(report.Update, "b", "web1 web2"), keyEdit(report.Update, "d", "web1 web2")},
			[]string{"2 hosts (3% of keys): update a, b and 1 more, on db[1-2]",
				"2 hosts (3% of keys): update a, b and 1 more, on web[1-2]"},
		},
	} {
		if got := titlesOf(reporters.Markdown(keyReport(c.edits...), reporters.Options{})); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestACauseIsNamedWithTheHostsThatItReached(t *testing.T) {
	a, b := report.Cause{File: "db1.yml", Line: 1}, report.Cause{File: "db2.yml", Line: 1}
	edit := keyEdit(report.Update, "port", "db1 db2", a, b)
	edit.Reach = report.Reach{{Cause: a, Targets: []string{"db1"}}, {Cause: b, Targets: []string{"db2"}}}
	result := keyReport(edit)
	for _, text := range []string{reporters.Markdown(result, reporters.Options{}),
		reporters.Gerrit(result, reporters.Options{}), reporters.Terminal(result, false)} {
		text = strings.ReplaceAll(text, "`", "")
		if !strings.Contains(text, "db1.yml:1 (on db1)") || !strings.Contains(text, "db2.yml:1 (on db2)") {
			t.Errorf("got\n%s", text)
		}
	}
}

func TestTheOnlyCauseIsNamedOnceAsALinkInTheTitle(t *testing.T) {
	result := keyReport(keyEdit(report.Delete, "users:alice", "db1", report.Cause{File: "a.yml", Line: 4}))
	result.Change.FileURL = "https://forge.example/{path}#L{line}"
	comment := reporters.Markdown(result, reporters.Options{})
	inOrder(t, comment, ` · <a href="https://forge.example/a.yml#L4"><code>a.yml:4</code></a></summary>`,
		"@@ remove users:alice @@")
	if strings.Contains(comment, "Caused by") {
		t.Errorf("got\n%s", comment)
	}
	inOrder(t, reporters.Gerrit(result, reporters.Options{}), "Caused by [`a.yml:4`](https://forge.example/a.yml#L4)")
}

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in\n%.4000s", part, text)
		}
	}
}

func TestWhatIsOpenAndWhatIsFolded(t *testing.T) {
	result := keyReport(keyEdit(report.Update, "port", "db1"))
	result.Notes = []report.Note{{Text: "Always so.", Routine: true}, {Text: "Only now."}}
	inOrder(t, reporters.Markdown(result, reporters.Options{}), "Only now.", "<details open>", "| Hosts | Count |",
		"<details><summary>1 note that every run has", "Always so.")

	for n := range 6 {
		result.Edits = append(result.Edits, keyEdit(report.Update, fmt.Sprint("key", n), "db2",
			report.Cause{File: fmt.Sprint(n, ".yml"), Line: 1}))
		result.Targets = append(result.Targets,
			report.Target{Name: fmt.Sprint("x", n), Engine: "reclass", State: report.Changed, Changed: n + 1, Total: 9})
	}
	result.Edits[0].Fields = []report.Field{{Summary: "80 -> 81",
		Diff: []report.Line{{Op: report.Minus, Text: "80"}, {Op: report.Plus, Text: "81"}}}}
	long := reporters.Markdown(result, reporters.Options{})
	inOrder(t, long, "(<code>80 → 81</code>)", "<summary>Hosts and their percentages", "| Hosts |")
	if strings.Contains(long, "<details open>") {
		t.Errorf("a long result is open:\n%s", long)
	}

	result.Edits = nil
	inOrder(t, reporters.Markdown(result, reporters.Options{}), ":information_source: Always so.")
}

// migration swaps a firewall on three hosts: many files and commands, and a few packages, services and users.
func migration(t *testing.T) *report.Report {
	ensure := func(address, state string) engine.Item {
		return resource(address, map[string]*value.Value{"ensure": value.NewString(state)})
	}
	text := func(address, key, content string) engine.Item {
		return resource(address, map[string]*value.Value{key: value.NewString(content)})
	}
	before := []engine.Item{ensure("Package[ferm]", "present"), ensure("Service[ferm]", "running"),
		ensure("User[ferm]", "present"), ensure("Package[iptables]", "present")}
	after := []engine.Item{ensure("Package[ferm]", "purged"), ensure("Service[ferm]", "stopped"),
		ensure("Package[nftables]", "present"), ensure("Service[nftables]", "running")}
	for n := range 60 {
		rules := strings.Repeat(fmt.Sprintf("allow tcp port %d from the monitoring hosts\n", 9000+n), 30)
		before = append(before, text(fmt.Sprintf("File[/etc/ferm/conf.d/%02d]", n), "content", rules))
		after = append(after, text(fmt.Sprintf("File[/etc/nftables/input/%02d.nft]", n), "content", rules))
	}
	for n := range 9 {
		after = append(after, text(fmt.Sprintf("Exec[check table %d]", n), "command", "nft list table"))
	}
	for n := range 900 {
		same := ensure(fmt.Sprintf("File[/srv/%d]", n), "directory")
		before, after = append(before, same), append(after, same)
	}
	old, current := snapshots{"db01": {Items: before}}, snapshots{"db01": {Items: before}}
	for _, host := range []string{"web01", "web02", "web03"} {
		old[host], current[host] = &engine.Snapshot{Items: before}, &engine.Snapshot{Items: after}
	}
	return reportOf(t, &diffing.Job{}, old, current)
}

func TestACutCommentCountsEverythingAndNamesWhatMattersFirst(t *testing.T) {
	result := migration(t)
	for _, comment := range []string{
		reporters.Markdown(result, reporters.Options{}), reporters.Markdown(result, reporters.Options{Budget: 3000}),
		reporters.Gerrit(result, reporters.Options{ReportURL: "https://forge.example/r"}),
	} {
		census, _, _ := strings.Cut(comment, "```")
		inOrder(t, census, "3 `Package`: remove `Package[iptables]`; add `Package[nftables]`; update `Package[ferm]`",
			"2 `Service`: add `Service[nftables]`; update `Service[ferm]`", "1 `User`: remove `User[ferm]`",
			"120 `File`: remove `File[/etc/ferm/conf.d/00]`", "; add or update 60\n", "9 `Exec`")
	}
}

// ownAddresses has a port change in each host's own address, and one host that changes otherwise.
func ownAddresses(hosts int) *report.Report {
	result := keyReport()
	result.Targets = nil
	for n := range hosts {
		name, port := fmt.Sprintf("web%03d", n), "4001"
		if n == hosts-1 {
			port = "22"
		}
		edit := keyEdit(report.Update, "bind", name, report.Cause{File: "a.yml", Line: 4})
		edit.Fields = []report.Field{{Diff: []report.Line{{Op: report.Minus, Text: fmt.Sprintf("10.0.0.%d:3001", n)},
			{Op: report.Plus, Text: fmt.Sprintf("10.0.0.%d:%s", n, port)}}}}
		result.Edits = append(result.Edits, edit)
		result.Targets = append(result.Targets, report.Target{Name: name, Engine: "reclass", State: report.Changed})
	}
	return result
}

func TestOneChangeInManyValuesIsToldOnceAndTheOddOneApart(t *testing.T) {
	comment := reporters.Markdown(ownAddresses(200), reporters.Options{})
	inOrder(t, comment, "<details open>", "On `web[000-198]`",
		"# this is the value on web000; 198 other hosts have the same change in 198 other values",
		"+ 10.0.0.0:4001", "On `web199`", "+ 10.0.0.199:22")
	if n := strings.Count(comment, "@@ bind @@"); n != 2 {
		t.Errorf("the key shows %d times", n)
	}
	if few := reporters.Markdown(ownAddresses(6), reporters.Options{}); strings.Count(few, "@@ bind @@") != 6 {
		t.Errorf("a few variants are not all shown:\n%s", few)
	}
}

func TestABranchAsItStandsIsNotSpokenOfAsAChange(t *testing.T) {
	result := &report.Report{
		Verdict: report.Verdict{OnBranch: true},
		Engines: report.Engines{{Name: "terraform", Noun: "root", Unit: "resource", Plans: true}},
		Targets: []report.Target{{Name: "a", Engine: "terraform", State: report.Unchanged, Total: 2, Pending: 1},
			{Name: "b", Engine: "terraform", State: report.Unchanged},
			{Name: "c", Engine: "terraform", State: report.Failing}},
		Failures: []report.Failure{{Engine: "terraform", State: report.Failing, Targets: []string{"c"}, Message: "no"}},
		Edits: []report.Edit{{Engine: "terraform", Action: report.Update, Attribution: report.Pending, Address: "vm.a",
			Targets: []string{"a"}, Resources: []report.Location{{Target: "a", Address: "vm.a"}}}},
	}
	inOrder(t, reporters.Markdown(result, reporters.Options{}), "1 of 3 roots has pending changes", "**Failing:** `c`",
		"| Share | Pending |", "1 root clean")
	var page strings.Builder
	if err := reporters.HTML(&page, result); err != nil {
		t.Fatal(err)
	}
	inOrder(t, page.String(), "<title>Not clean: 1 of 3 roots has pending changes, 1 could not be planned",
		"</i> pending <b>1", "</i> clean <b>1", ">Failing<", ">Pending</th>")
}
