package html

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/testenv"
)

// fullReport adds to pageReport what crosses hosts, what restarts, the changed files, and more than 25 edits.
func fullReport() *report.Report {
	result := pageReport()
	web := []string{"web01.example", "web02.example"}
	own := []report.Cause{{File: "hosts/web01.yaml", Line: 1}, {File: "hosts/web02.yaml", Line: 1}}
	result.Targets = append(result.Targets,
		report.Target{Name: "lb01.example", Engine: "puppet", Kind: "lb", State: report.Changed, Evaluated: true,
			Total: 300, Changed: 1, Percent: 0.33, Through: web[:1]},
		report.Target{Name: "log01.example", Engine: "puppet", Kind: "log", State: report.Unchanged, Evaluated: true,
			Total: 452, Reason: "it reads `site/syslog.pp`, which changed"})
	whole := strings.Repeat("far ", 50)
	result.Edits = append(result.Edits,
		report.Edit{ID: "member", Engine: "puppet", Action: report.Delete, Attribution: report.Caused,
			Address: "Member[web01]", Targets: []string{"lb01.example"}, Through: web[:1], Causes: own[:1]},
		report.Edit{ID: "motd", Engine: "puppet", Action: report.Update, Attribution: report.Caused,
			Address: "File[/etc/motd]", Targets: web, Causes: own,
			Reach: report.Reach{{Cause: own[0], Targets: web[:1]}, {Cause: own[1], Targets: web[1:]}},
			Fields: []report.Field{{Path: "content", Diff: diffOf("-…far old", "+…far new"),
				Whole: []report.WholeLine{{Index: 0, Text: whole + "old"}, {Index: 1, Text: whole + "new"}}}}})
	for n := range 30 {
		result.Edits = append(result.Edits, report.Edit{ID: fmt.Sprint("rule", n), Engine: "puppet",
			Action: report.Create, Attribution: report.Caused, Address: fmt.Sprintf("Rule[%d]", n), Targets: web[1:],
			Causes: []report.Cause{{File: "site/rules.pp", Line: 2}}})
	}
	result.Edits[slices.IndexFunc(result.Edits, func(e report.Edit) bool { return e.ID == "old" })].Destroys = true
	result.Effects = []report.Effect{
		{Engine: "puppet", Kind: report.Remove, Address: "Package[ferm]", Targets: web[1:]},
		{Engine: "puppet", Kind: report.Restart, Address: "Service[nginx]", Targets: web,
			By: []string{"File[/etc/nginx.conf]"}, Causes: []report.Cause{{File: "data/common.yaml", Line: 7}}},
		{Engine: "puppet", Kind: report.Restart, Address: "Service[haproxy]", Targets: []string{"lb01.example"},
			By: []string{"Member[web01]"}, Through: web[:1], Causes: own[:1]},
	}
	failure := func(state report.State, host, message string) report.Failure {
		return report.Failure{Engine: "puppet", State: state, Targets: []string{host + ".example"}, Message: message}
	}
	result.Failures = append(result.Failures, failure(report.Broken, "db01", "no such class"),
		failure(report.Failing, "db02", "as before"), failure(report.Fixed, "db04", "it failed"))
	result.Files = []report.File{
		{Path: "README.md", State: report.Inert}, {Path: "data/common.yaml", State: report.Read},
		{Path: "site/spare.pp", State: report.Unread}, {Path: "site/syslog.pp", State: report.Read},
	}
	result.Notes = append(result.Notes, report.Note{Text: "Values are ciphertext.", Targets: web, Routine: true})
	return result
}

func (b *tab) open(fragment string) { b.t.Helper(); b.do(chromedp.Navigate(b.address + fragment)) }
func (b *tab) back()                { b.t.Helper(); b.eval("history.back()") }

const (
	hostLinks = "#every-host a"
	focused   = "document.activeElement.textContent"
)

func hostShowsEverything(b *tab) {
	b.serve(fullReport(), "#edits?q=class+db&state=broken")
	b.click(`.group:not(.later) .names a`)
	b.sees("#host-view .subject", "$port is not defined | no such class")
	b.open("#hosts?action=pending")
	b.click(hostLinks)
	b.sees(".address", "disk.data | vm.altered | vm.resolved | vm.old | vm.drifted")
	b.counts("[aria-pressed=true], #clear", 0)

	b.open("#host-web01.example")
	b.sees("#host-view .entry:has(.whole) [data-cause]", "hosts/web01.yaml:1")
}

func unchangedHost(b *tab) {
	b.serve(fullReport(), "#host-log01.example")
	b.sees(".profile dd:nth-of-type(2)", "0 of 452 resources")
	b.open("#host-db01.example")
	b.sees(".profile dt", "State | Selected because | Kind")
}

func goBack(b *tab) {
	b.serve(fullReport(), "")
	b.click(`[data-filter=state][value=broken]`)
	b.counts(".address", 0)
	b.back()
	b.sees("[data-place=edits] span", "42")

	b.serve(largeReport(1000, 0), "#hosts?q=site")
	b.click("#hosts-view .more")
	b.counts(hostLinks, 400)
	b.click("#every-host tr:nth-child(300) a")
	b.sees(".steps .quiet", "300 of 1,000 that matched")
	name := b.eval(`document.querySelector(".profile h2").textContent`)
	b.back()
	b.counts(hostLinks, 400)
	b.expect(focused, name)
	b.expect("((top) => top > 0 && top < innerHeight)(document.activeElement.getBoundingClientRect().top)", "true")

	b.search("node00")
	b.expect(`document.querySelector("main").getBoundingClientRect().top > -1`, "true")
	b.back()
	b.expect("location.hash", "#hosts?q=site")
	b.click(hostLinks)
	b.click(".steps a")
	b.expect("location.hash", "#hosts")

	b.click(hostLinks)
	b.search("node00777" + kb.Enter)
	b.sees(".profile h2", "node00777.site3.example")
}

func searchFindsWhatIsShown(b *tab) {
	b.serve(fullReport(), "")
	for query, want := range map[string]string{
		"delete":             "lb01.example | envs/prod",
		"broken":             "db01.example",
		"syslog.pp":          "log01.example",
		"db[02-03,9]":        "db02.example | db03.example",
		"web[01-02].example": "lb01.example | web01.example | web02.example",
		"rule[28-29]":        "web02.example",
	} {
		b.open("#hosts?q=" + query)
		b.expect(visible(hostLinks)+".map((a) => a.textContent).sort()", sorted(want))
	}
	b.open("#edits?q=syslog.pp")
	b.sees("#nothing", "Nothing in this view matches. See the targets. See the files.")
	b.open("#edits?q=nginx")
	b.sees("[data-filter]:not(.none)", "changed 2 | restarts 1 | ~ update 2")
	b.click("#clear")
	b.click("[data-filter=action][value=pending-delete]")
	b.sees(".address", "vm.old")
}

func sorted(list string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(list, " | ")), ",")
}

func pendingCounts(b *tab) {
	at := func(numbers ...int) (resources []report.Location) {
		for _, n := range numbers {
			resources = append(resources, report.Location{Target: "prod", Address: fmt.Sprintf("vm[%d]", n)})
		}
		return resources
	}
	edit := func(id string, attribution report.Attribution, resources []report.Location) report.Edit {
		return report.Edit{ID: id, Engine: "terraform", Action: report.Update, Attribution: attribution,
			Address: resources[0].Address, Targets: []string{"prod"}, Resources: resources}
	}
	b.serve(&report.Report{
		Verdict: report.Verdict{Pass: true},
		Engines: report.Engines{{Name: "terraform", Noun: "root", Unit: "resource", Plans: true}},
		Targets: []report.Target{{Name: "prod", Engine: "terraform", State: report.Changed, Evaluated: true,
			Total: 9, Changed: 2, Percent: 22.22, Altered: 2, Pending: 3}},
		Edits: []report.Edit{edit("a", report.Altered, at(0, 1)), edit("b", report.Pending, at(0, 1, 2, 3)),
			edit("c", report.Pending, at(3, 4))},
		Notes: []report.Note{{Text: "The text is only an excerpt.", Targets: []string{"prod"}}},
	}, "")
	b.sees("h1", "2 pending actions altered")
	b.sees(".findings li", "Note The text is only an excerpt.")
	b.sees("[value=pending]", "pending 5")
	b.sees(".title", "Already pending on the target branch: 5 resources, in 2 edits")
	b.sees(".about", "The target branch plans these too, with or without this change. "+
		"The change adds an edit of its own to 2 of the resources, and leaves 3 alone.")
}

func everyWidth(b *tab) {
	result := fullReport()
	result.Targets[4].Name = "dse-k8s-worker1001.a-very-long-name-of-a-site.wmnet.example.org"
	result.Targets[4].Reason = "it reads `" + strings.Repeat("modules/profile/", 8) + "init.pp`"
	b.serve(result, "")
	for _, width := range []int64{340, 600, 901, 1050, 1250, 1600} {
		b.do(chromedp.EmulateViewport(width, 800))
		for _, place := range []string{"#edits", "#hosts", "#files", "#host-web01.example"} {
			b.open(place)
			b.expect(visible("main *")+".filter((node) => node.getBoundingClientRect().right > "+
				`document.querySelector("main").getBoundingClientRect().right + 1).map((node) => node.tagName)`, "")
		}
	}

	result = largeReport(800, 0)
	result.Verdict = report.Verdict{Reasons: []string{"1 host no longer renders."}}
	result.Targets[0].State = report.Broken
	result.Failures = []report.Failure{
		{Engine: "reclass", State: report.Broken, Targets: []string{result.Targets[0].Name}, Message: "no such class"},
	}
	b.serve(result, "")
	b.do(chromedp.EmulateViewport(375, 667))
	b.expect(`document.querySelector(".entry").getBoundingClientRect().bottom < innerHeight`, "true")
	b.expect(visible("button, input, .tabs a, .permalink, .entry > details > summary")+
		".filter((node) => node.offsetHeight < 40).map((node) => node.outerHTML)", "")
	b.click("[data-place=hosts]")
	b.counts("#map", 1)
}

func focusStaysInSight(b *tab) {
	b.serve(fullReport(), "#edit-rule20")
	b.expect(`document.activeElement.closest(".entry")?.id`, "edit-rule20")
	b.eval(`document.activeElement.scrollIntoView()`)
	for range 6 {
		b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(kb.ModifierShift)))
		b.expect(`Math.min(0, Math.round(document.activeElement.getBoundingClientRect().top -
			document.querySelector(".toolbar").getBoundingClientRect().bottom))`, "0")
	}
	b.expect(`document.activeElement.closest(".entry").id`, "edit-rule18")
	b.press("hjj" + kb.Enter)
	b.expect("document.activeElement.tagName + "+focused, "H2db02.example")
	b.press("nh")
	b.expect("document.activeElement.tagName + "+focused, "Adb03.example")
	b.press(kb.Enter + "e")
	b.expect(focused, "Edits 42")
}

func wholeLinesAndLinks(b *tab) {
	b.serve(fullReport(), "#edit-motd")
	b.click(".whole summary")
	b.sees(".whole ins", strings.Repeat("far ", 50)+"new")
	b.click("#edit-order > .permalink")
	b.sees(".linked > [open] .address", "User[www]")
	b.counts("#gone", 0)
	for _, gone := range []string{"#edit-0123456789ab", "#hosts?entry=edit-no", "#edits?cause=a.pp:1"} {
		b.open(gone)
		b.counts("#gone", 1)
	}
}

func variantsOfOneEdit(b *tab) {
	b.serve(withOwnValues(largeReport(60, 0), 40), "")
	b.sees(".address", "ssh:key | bind")
	b.sees(".subject .tag", "40 variants")
	b.counts(".variant", variantsAtOnce)
	b.click(".entry .more")
	b.counts(".variant", 4*variantsAtOnce)

	b.search("10.0.0.37:")
	b.sees(".variant ins", `"10.0.0.37:4001"`)
	b.counts(".cells i:not(.off)", 1)
	b.click(".variant:not(.later) a")
	b.sees("#host-view ins", `"10.0.0.37:4001"`)
	b.sees("#host-view .subject", "ssh:key | bind one of 40 variants 3001 → 4001")
	b.counts("#host-view .more", 0)

	b.open("#edits?q=node00021")
	b.sees(".variant ins", `"10.0.0.21:4001"`)
	b.open("#hosts?entry=edit-000000000022")
	b.sees(hostLinks, "node00022.site4.example")
	b.open("#edit-000000000030")
	b.expect(`((top) => top > 0 && top < innerHeight)(document.getElementById("edit-000000000030")
		.getBoundingClientRect().top)`, "true")
	b.counts("#gone", 0)
}

func followEffects(b *tab) {
	b.serve(fullReport(), "")
	b.sees(".findings li:has(.restarts) a", "Service[nginx] on 2 hosts, Service[haproxy] on 1 host")
	b.click(".findings li:has(.restarts) a")
	b.sees(".address", "Service[nginx] | Service[haproxy]")
	b.counts(".cells i:not(.off)", 3)
	b.click(`a[href="#edit-member"]`)
	b.sees(".linked .through", "web01.example's export")
	b.click(".linked .through a")
	b.sees(".profile h2", "web01.example")
	b.click(".profile a")
	b.sees(".profile h2", "lb01.example")
	b.sees(".address", "Service[haproxy] | Member[web01]")
	b.sees(".profile a", "web01.example")
}

func changedFiles(b *tab) {
	b.serve(fullReport(), "#files")
	b.sees(".file:has(.tag) code", "site/spare.pp | data/common.yaml | site/syslog.pp | README.md")
	b.sees(".file .tag", "unread | read | read | inert")
	b.click(`#files-view [data-cause="hosts/web02.yaml:1"] .number a`)
	b.sees(hostLinks, "web02.example")
	b.press("f")
	b.sees(".file code", "hosts/web02.yaml")
	b.open("#files?q=unread")
	b.sees(".file code", "site/spare.pp")
}

func filterByFleet(b *tab) {
	result := largeReport(6, 0)
	result.Fleets = []report.Fleet{{Name: "ops/a", Pass: true},
		{Name: "ops/ab", Pass: true, Pin: "v1", PinDiffers: true}}
	result.Dependencies = []report.Dependency{{Name: "ops/data!3", URL: "https://forge.example/3", Mounted: true}}
	for i := range result.Targets {
		result.Targets[i].Fleet = result.Fleets[min(i/2, 1)].Name
	}
	b.serve(result, "")
	b.sees(`.findings a[href="https://forge.example/3"]`, "Judged together with ops/data!3")
	b.sees("#map h2", "ops/a (reclass) | ops/ab (reclass)")
	b.click(".findings li:has(.passed) a")
	b.counts(hostLinks, 2)
}

// accessibility runs axe-core, which .ci/tools/axe-core.sh installs, on every view in both themes and on a phone.
func accessibility(b *tab) {
	checker, err := os.ReadFile(os.Getenv("FLEETDIFF_TEST_AXE"))
	if err != nil {
		testenv.Missing(b.t, "axe-core, with FLEETDIFF_TEST_AXE naming its axe.min.js")
	}
	result := fullReport()
	for n, target := range result.Targets[:7] { // a series of edits
		result.Edits = append(result.Edits, report.Edit{ID: fmt.Sprint("seed", n), Engine: "puppet",
			Action: report.Update, Attribution: report.Caused, Address: "File[/etc/seed]",
			Targets: []string{target.Name}, Fields: []report.Field{{Diff: diffOf(fmt.Sprint("+", n))}}})
	}
	b.serve(result, "")
	b.eval("(() => {" + string(checker) + "\n})()")
	const check = `axe.run({ preload: false, resultTypes: ["violations"] }).then((result) => result.violations
		.filter((rule) => ["serious", "critical"].includes(rule.impact))
		.map((rule) => rule.id + ": " + rule.nodes[0].html + rule.nodes[0].failureSummary).join("\n"))`
	places := []string{"#edits", "#hosts?state=changed&q=web", "#files", "#host-web01.example",
		"#edit-gone?action=restarts"}
	for _, width := range []int64{1280, 375}[:testenv.Size(1, 2)] {
		b.do(chromedp.EmulateViewport(width, 800))
		for _, theme := range []string{"light", "dark"} {
			b.eval(`document.documentElement.dataset.theme = "` + theme + `"`)
			for _, place := range places {
				b.open(place)
				b.eval(`document.querySelectorAll("details")
					.forEach((fold) => { fold.open = !fold.closest("[id^=edit-rule]") })`)
				found, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](check, chromedp.EvalAwaitPromise))
				if err != nil || found != "" {
					b.t.Errorf("%s, %s, %d pixels: %s %v", place, theme, width, found, err)
				}
			}
		}
	}
}

func servedByTheBot(b *tab) {
	repo := testenv.NewRepo(b.t, testenv.Read(b.t, "../../examples/reclass/main"))
	head := testenv.Branch(b.t, repo, "change", testenv.Read(b.t, "../../examples/reclass/change"))
	bot := bottest.New(b.t, testenv.Binary(b.t))
	project := bot.GitLab.AddProject("ops/fleet", repo)
	server := bot.Serve()
	mr := project.Open("change")
	bot.AwaitResult(mr, "failed")

	b.address = server.URL + strings.TrimPrefix(mr.Status().URL, bottest.PublicURL)
	b.open("")
	b.search("nginx:workers")
	b.sees(".address", "nginx:workers")
	b.expect(visible("[data-cause] a")+".map((a) => a.href)",
		bot.GitLab.URL+"/ops/fleet/-/blob/"+head+"/classes/role/web.yml#L7")
	b.click(".group:not(.later) .names a")
	b.counts(hostLinks, 6)
}
