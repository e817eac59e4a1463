package html

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// pageReport has a target in every state and an edit of every attribution.
func pageReport() *report.Report {
	host := func(name string, state report.State, changed int) report.Target {
		return report.Target{Name: name + ".example", Engine: "puppet", Kind: strings.TrimRight(name, "0123456789"),
			State: state, Evaluated: true,
			Reason: "it reads `data/common.yaml`", Total: 200, Changed: changed, Percent: report.Percent(changed, 200)}
	}
	field := func(path, before, after string) []report.Field {
		return []report.Field{{Path: path, Diff: diffOf("-"+before, "+"+after), Summary: before + " -> " + after}}
	}
	planned := func(id string, action report.Action, attribution report.Attribution) report.Edit {
		return report.Edit{ID: id, Engine: "terraform", Action: action, Attribution: attribution, Address: "vm." + id,
			Targets:   []string{"envs/prod"},
			Resources: []report.Location{{Target: "envs/prod", Address: "vm." + id}}, Fields: field("size", "1", "2")}
	}
	web := []string{"web01.example", "web02.example"}
	line := []report.Cause{{File: "data/common.yaml", Line: 7}}
	return &report.Report{
		Version: report.Version,
		Verdict: report.Verdict{Reasons: []string{"1 host no longer renders."},
			Warnings: []string{"`vm.old` was to be deleted already."}},
		Change: report.Change{Base: "b000000000", Head: "a111111111", BaseName: "main", HeadName: "topic",
			FileURL: "https://forge.example/blob/{commit}/{path}#L{line}"},
		Engines: []report.Engine{{Name: "puppet", Noun: "host", Unit: "resource"},
			{Name: "terraform", Noun: "root", Unit: "resource", Plans: true}},
		Targets: []report.Target{
			host("db01", report.Broken, 0), host("db02", report.Failing, 0), host("db03", report.Unchecked, 0),
			host("db04", report.Fixed, 0),
			{Name: "dns01.example", Engine: "puppet", Kind: "dns", State: report.Unchanged,
				Reason: "it reads no changed file"},
			host("mail01", report.Added, 0), host("mail02", report.Removed, 0), host("web01", report.Changed, 4),
			host("web02", report.Changed, 3),
			{Name: "envs/prod", Engine: "terraform", Kind: "envs", State: report.Changed, Evaluated: true, Total: 9,
				Changed: 3, Percent: 33.33,
				Actions: map[report.Action]int{report.Replace: 1}, Altered: 1, Resolved: 1, Pending: 1},
			{Name: "envs/test", Engine: "terraform", Kind: "envs", State: report.Changed, Evaluated: true, Total: 9,
				Changed: 1, Percent: 11.11},
		},
		Failures: []report.Failure{
			{Engine: "puppet", State: report.Broken, Targets: []string{"db01.example"},
				Message: "`$port` is not defined\nin class db",
				File:    "manifests/db.pp", Line: 3,
				Causes: []report.Cause{{File: "data/db role.yaml", Line: 2, Removed: true}}},
			{Engine: "puppet", State: report.Unchecked, Targets: []string{"db03.example"},
				Message: "the compile timed out"},
		},
		Edits: []report.Edit{
			{ID: "disk", Engine: "terraform", Action: report.Replace, Attribution: report.Caused,
				Address: "disk.data", Destroys: true,
				Targets: []string{"envs/prod", "envs/test"},
				Resources: []report.Location{{Target: "envs/prod", Address: "disk.data"},
					{Target: "envs/test", Address: "disk.scratch"}},
				Fields: []report.Field{{Path: "size", Diff: diffOf("-400", "+100"), Forces: true}},
				Hints:  []string{"A disk cannot shrink."}},
			{ID: "conf", Engine: "puppet", Action: report.Update, Attribution: report.Caused,
				Address: "File[/etc/nginx.conf]", Targets: web, PerHost: true,
				Fields: field("content", "listen ‹host›:80;", "listen ‹host›:443;"), Causes: line},
			{ID: "class", Engine: "puppet", Action: report.Update, Attribution: report.Caused,
				Address: "Class[Nginx]", Targets: web, PassThrough: true,
				Fields: field("port", "80", "443"), Causes: line},
			{ID: "cert", Engine: "puppet", Action: report.Create, Attribution: report.Caused,
				Address: "Package[certbot]", Targets: web[:1]},
			{ID: "order", Engine: "puppet", Action: report.Update, Attribution: report.Caused, Address: "User[www]",
				Targets:  web,
				Cosmetic: "only the order differs", Fields: field("groups", "[a, b]", "[b, a]")},
			{ID: "clock", Engine: "puppet", Action: report.Update, Attribution: report.Unstable,
				Address: "File[/etc/stamp]", Targets: web},
			planned("altered", report.Update, report.Altered), planned("resolved", report.Delete, report.Resolved),
			planned("old", report.Delete, report.Pending), planned("drifted", report.Update, report.Drift),
		},
		Notes: []report.Note{{Text: "The source `vault` was skipped."}, {Text: "Its facts are old.", Targets: web[1:]}},
	}
}

// largeReport has one edit on every host, and for the first few an edit of their own.
func largeReport(hosts, ownEdits int) *report.Report {
	result := &report.Report{Verdict: report.Verdict{Pass: true},
		Engines: []report.Engine{{Name: "reclass", Noun: "host", Unit: "key"}},
		Edits: []report.Edit{{ID: "all", Engine: "reclass", Action: report.Update, Attribution: report.Caused,
			Address: "ssh:key"}}}
	for i := range hosts {
		name := fmt.Sprintf("node%05d.site%d.example", i, i%9)
		result.Targets = append(result.Targets,
			report.Target{Name: name, Engine: "reclass", Kind: fmt.Sprint("site", i%9), State: report.Changed,
				Evaluated: true, Reason: "it reads `classes/ssh.yml`", Total: 2000 + i%64, Changed: 1, Percent: 0.05,
				Items: &report.Items{}})
		result.Edits[0].Targets = append(result.Edits[0].Targets, name)
		if i < ownEdits {
			result.Edits = append(result.Edits,
				report.Edit{ID: fmt.Sprint("own", i), Engine: "reclass", Action: report.Create,
					Attribution: report.Caused,
					Address:     fmt.Sprint("address", i), Targets: []string{name},
					Fields: []report.Field{{Diff: diffOf(fmt.Sprintf("+value-%d-", i))}}})
		}
	}
	return result
}

// withOwnValues gives the first hosts of a large report a new port in an address of their own, and more variety.
func withOwnValues(result *report.Report, hosts int) *report.Report {
	for i := range result.Targets {
		target := &result.Targets[i]
		target.Kind, target.Total, target.Reason = fmt.Sprint("role", i%60), 2000+i%997, fmt.Sprint("it reads ", i%7)
		if i >= hosts {
			continue
		}
		address := fmt.Sprintf(`"10.0.%d.%d:`, i/250, i%250)
		result.Edits = append(result.Edits, report.Edit{ID: fmt.Sprintf("%012d", i), Engine: "reclass",
			Action: report.Update, Attribution: report.Caused, Address: "bind", Targets: []string{target.Name},
			Fields: []report.Field{{Diff: diffOf("-"+address+`3001"`, "+"+address+`4001"`)}},
			Causes: []report.Cause{{File: "classes/service.yml", Line: 4}}})
	}
	return result
}

func pageOf(t testing.TB, report *report.Report) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, report); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestThePageSaysEverythingWithoutItsScript(t *testing.T) {
	source := pageOf(t, pageReport())
	markup := regexp.MustCompile(`(?s)<script.*?</script>|<style.*?</style>|<[^>]*>`)
	text := html.UnescapeString(markup.ReplaceAllString(source, ""))
	for _, want := range []string{
		"Blocks the merge", "8 of 11 targets affected", "topic at a111111 into main", "1 host no longer renders.",
		"vm.old was to be deleted already.",
		"$port is not defined", "in class db", "manifests/db.pp:3", "data/db role.yaml:2 (removed)", "Not checked",
		"the compile timed out",
		"Replaces 2 resources", "forces replacement", "A disk cannot shrink.", "disk.scratch in envs/test",
		"web[01-02].example",
		"passes values on", "Likely cosmetic: only the order differs", "alters what is pending", "no longer planned",
		"Already pending",
		"(drift)", "Unstable", "The source vault was skipped.", "Its facts are old.", "it reads data/common.yaml",
		"4 of 200 resources",
		"Removed 1 host mail02.example", "Added 1 host mail01.example",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	for _, link := range []string{"a111111111/data/common.yaml#L7", "b000000000/data/db%20role.yaml#L2"} {
		if !strings.Contains(source, `href="https://forge.example/blob/`+link+`"`) {
			t.Errorf("the page does not link to %s", link)
		}
	}
	if source != pageOf(t, pageReport()) {
		t.Error("one report gave two different pages")
	}
}

func TestThePageStatesEachVerdict(t *testing.T) {
	reasons := []string{"1 host no longer renders."}
	for want, verdict := range map[string]report.Verdict{
		`>May merge<`:                  {Pass: true},
		`>Blocks the merge<`:           {Reasons: reasons},
		`accepted by <code>ops</code>`: {Pass: true, Reasons: reasons, AcceptedBy: "ops"},
		`set to comment only`:          {Pass: true, Reasons: reasons, CommentOnly: true},
	} {
		if !strings.Contains(pageOf(t, &report.Report{Verdict: verdict}), want) {
			t.Errorf("the page of %+v lacks %q", verdict, want)
		}
	}
}

func TestThePolicyIsStrictAndInThePage(t *testing.T) {
	policy := Policy()
	inPage := regexp.MustCompile(`Content-Security-Policy" content="([^"]*)"`).FindStringSubmatch(pageOf(t,
		pageReport()))[1]
	if strings.Contains(policy, "unsafe") || !strings.HasPrefix(policy, "default-src 'none';") ||
		policy != html.UnescapeString(inPage)+"; frame-ancestors 'none'" {
		t.Errorf("header: %s\npage: %s", policy, inPage)
	}
}

func TestAHostCostsThePageFewBytes(t *testing.T) {
	if size := len(pageOf(t, largeReport(10048, 0))); size > 1<<20 {
		t.Errorf("10,048 hosts with one edit take %d bytes", size)
	}
	if size := len(pageOf(t, withOwnValues(largeReport(10048, 0), 2240))); size > 2_000_000 {
		t.Errorf("10,048 varied hosts, of which 2,240 have a value of their own, take %d bytes", size)
	}
	busy := largeReport(10048, 500)
	busy.Effects = []report.Effect{
		{Engine: "reclass", Kind: report.Restart, Address: "Service[ssh]", Targets: busy.Edits[0].Targets},
	}
	for i := range busy.Targets {
		target := &busy.Targets[i]
		target.Refreshes, target.Through = []string{"Exec[" + target.Name + "]"}, busy.Edits[0].Targets[:20]
	}
	if size := len(pageOf(t, busy)); size > 2_000_000 {
		t.Errorf("10,048 hosts with 500 edits, restarts and exports take %d bytes", size)
	}
}

func TestAFoldedEditIsSummedUpWithoutItsRemarks(t *testing.T) {
	fields := []report.Field{{Diff: diffOf("+a: 1", "+b: 2")}, {Diff: diffOf("@unknown until applied: id")}}
	if got := summarise(fields); got != "+2 −0" {
		t.Errorf("got %q", got)
	}
}

func TestMarkedWords(t *testing.T) {
	for _, want := range [][]string{
		{"-listen 10.0.0.1:«80»;", "+listen 10.0.0.1:«443»;"},
		{"-version: 12.«19.36»", "+version: 12.«22.5»"},
		{"-labels=role=db,zone=a", "+labels=role=db,«rack=db,»zone=a"},
		{"-900719925474099«2»", "+900719925474099«3»"},
		{"-name: «‹host›» now", "+name: «‹shortname›» now"},
		{"-text", "+text« »"},
		{"-nothing alike", "+12345"},
		{"-port: «80»", "+added: line", "+port: «81»", " context", "@line 9"},
		{"-éééééééééééé«é»", "+éééééééééééé«è»"},
	} {
		var diff, got []string
		for _, line := range want {
			diff = append(diff, strings.NewReplacer("«", "", "»", "").Replace(line))
		}
		for _, line := range markWords(diffOf(diff...)) {
			text := line.Sign
			for i, part := range line.Parts {
				if i%2 == 1 && part != "" {
					part = "«" + part + "»"
				}
				text += part
			}
			got = append(got, text)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMarkingWordsLosesNothing(t *testing.T) {
	line := rapid.StringMatching(`[-+ @](a|b|é|è|aaaaaaaaaaaa|,| |=|‹host›|\r){0,14}`)
	rapid.Check(t, func(t *rapid.T) {
		diff := rapid.SliceOfN(line, 0, 30).Draw(t, "diff")
		for i, marked := range markWords(diffOf(diff...)) {
			if got := marked.Sign + strings.Join(marked.Parts, ""); got != words.Printable(diff[i]) ||
				!utf8.ValidString(strings.Join(marked.Parts, "|")) {
				t.Fatalf("%q became %q", diff[i], marked.Parts)
			}
		}
	})
}

// diffOf reads lines as a saved report spells them.
func diffOf(texts ...string) []report.Line {
	lines := make([]report.Line, len(texts))
	for i, text := range texts {
		if err := lines[i].UnmarshalText([]byte(text)); err != nil {
			panic(err)
		}
	}
	return lines
}
