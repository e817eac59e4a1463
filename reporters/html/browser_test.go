package html

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

// A tab fails its test if the page throws, breaks its policy or asks for anything.
type tab struct {
	t       *testing.T
	ctx     context.Context
	address string
}

func TestThePageInChromium(t *testing.T) {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	defer stopBrowser()
	browser, closeBrowser := chromedp.NewContext(ctx)
	defer closeBrowser()
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]func(*tab){
		"markup stays text": markupStaysText, "search and filters": searchAndFilters, "links": followLinks,
		"keyboard": useKeyboard, "a large fleet": largeFleet, "phone, dark and no script": otherSurroundings,
		"a host shows all it has": hostShowsEverything, "an unchanged host": unchangedHost, "history": goBack,
		"what a search finds": searchFindsWhatIsShown, "pending counts": pendingCounts, "widths": everyWidth,
		"focus": focusStaysInSight, "whole lines and gone links": wholeLinesAndLinks, "effects": followEffects,
		"files": changedFiles, "fleets": filterByFleet, "accessibility": accessibility,
		"served by the bot": servedByTheBot, "variants": variantsOfOneEdit,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, closeTab := chromedp.NewContext(browser)
			var complaint atomic.Value
			err := chromedp.Listen(ctx, func(event any) {
				switch event := event.(type) {
				case *runtime.EventExceptionThrown:
					complaint.Store(fmt.Sprint(event.ExceptionDetails))
				case *log.EventEntryAdded:
					complaint.Store(event.Entry.Text)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			defer closeTab()
			if test(&tab{t: t, ctx: ctx}); complaint.Load() != nil {
				t.Error("the browser says:", complaint.Load())
			}
		})
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// serve opens a report as the bot serves it.
func (b *tab) serve(report *report.Report, fragment string) {
	content := pageOf(b.t, report)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/report" {
			b.t.Errorf("the page asked for %s", r.URL)
		}
		w.Header().Set("Content-Security-Policy", Policy())
		_, _ = io.WriteString(w, content)
	}))
	b.t.Cleanup(server.Close)
	b.address = server.URL + "/report"
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(b.address+fragment))
}

func (b *tab) eval(expression string) string {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return got
}

// expect waits for a JavaScript expression to have a value.
func (b *tab) expect(expression, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); b.eval(expression) != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s\n got: %s\nwant: %s", expression, b.eval(expression), want)
		}
	}
}

func visible(selector string) string {
	return "[...document.querySelectorAll(" + strconv.Quote(selector) + ")].filter((node) => node.checkVisibility())"
}

// sees compares the texts of the visible matches, joined by " | ".
func (b *tab) sees(selector, want string) {
	b.t.Helper()
	b.expect(visible(selector)+`.map((node) => node.textContent.trim()).join(" | ")`, want)
}

func (b *tab) counts(selector string, want int) {
	b.t.Helper()
	b.expect(visible(selector)+".length", strconv.Itoa(want))
}

func (b *tab) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }
func (b *tab) press(keys string)     { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

// search sends the slash as a key alone: press would also type it, whatever the page does with the key.
func (b *tab) search(text string) {
	b.t.Helper()
	if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent,
		input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"}); err != nil {
		b.t.Fatal(err)
	}
	b.press(text)
}

func markupStaysText(b *tab) {
	const text = `</script><script>document.title="ran"</script><!--"'><img src=/asked><b id=data>&amp; $& {{.}}`
	causes := []report.Cause{{File: text, Line: 1}}
	b.serve(&report.Report{
		Verdict: report.Verdict{Reasons: []string{text}, Warnings: []string{"`" + text + "`"}},
		Change:  report.Change{HeadName: text, BaseName: text, FileURL: "javascript:document.title='ran'"},
		Engines: []report.Engine{{Name: text, Noun: text, Unit: text}},
		Targets: []report.Target{{Name: text, Engine: text, Kind: text, State: report.Changed, Evaluated: true,
			Reason: text}, {Name: "b", State: text}},
		Failures: []report.Failure{{Engine: text, State: report.Broken, Targets: []string{text},
			Message: text + "\n" + text, File: text, Causes: causes}},
		Edits: []report.Edit{{ID: text, Engine: text, Action: text, Attribution: report.Caused, Address: text,
			Targets: []string{text}, PerHost: true,
			Fields: []report.Field{{Path: text, Diff: diffOf("-"+text+" a\u202e", "+"+text+" ‹host›")}},
			Hints:  []string{text}, Causes: causes}},
		Notes: []report.Note{{Text: text}, {Text: text, Targets: []string{text}}},
	}, "")
	b.sees("del", text+` a\u202e`)
	b.sees(".address", text)
	b.press("h")
	b.click("#every-host a")
	b.sees("#host-view .profile h2", text)
	b.sees("#host-view ins", text+" "+text)
	b.do(chromedp.Navigate(b.address + "#edits?q=" + url.QueryEscape("<script> <img")))
	b.sees(".address", text)
	b.expect(`[document.scripts.length, document.images.length,
		document.querySelectorAll("b#data, a:not([href^='#'])").length, document.title === "ran"]`, "2,0,0,false")
}

func searchAndFilters(b *tab) {
	b.serve(pageReport(), "")
	b.counts(".cells i", 11)
	b.search("NGINX")
	b.sees(".address", "File[/etc/nginx.conf] | Class[Nginx]")
	b.counts(".cells i:not(.off)", 2)
	b.press(` web02 ":443;"`)
	b.sees(".address", "File[/etc/nginx.conf]")
	b.sees("#edits-view h2", "1 of 2 hosts")
	b.press(" absent")
	b.sees(".empty", "Nothing in this view matches.")
	b.click("#clear")
	b.counts(".address", 10)

	b.click(`[data-filter=action][value=replace]`)
	b.click(`[data-filter=action][value=pending]`)
	b.sees(".address", "disk.data | vm.old")
	b.click(`[data-place=hosts]`)
	b.sees("#every-host a", "envs/prod | envs/test")
	b.click("#clear")
	b.click(`[data-filter=state][value=broken]`)
	b.click(`[data-filter=state][value=unchanged]`)
	b.sees("#every-host a", "db01.example | dns01.example")
	b.sees("#every-host .reason", "it reads data/common.yaml | it reads no changed file")
	b.do(chromedp.Reload())
	b.sees("#every-host a", "db01.example | dns01.example")
}

func followLinks(b *tab) {
	b.serve(pageReport(), "#edit-old")
	b.sees(".linked > [open] .address", "vm.old")
	b.do(chromedp.Navigate(b.address + "#host-envs%2Ftest"))
	b.sees(".address", "disk.scratch")
	b.click(".cells > div:has(i.broken)")
	b.sees("#host-view .subject", "$port is not defined")
	b.do(chromedp.Navigate(b.address + "#host-web02.example"))
	b.sees("#host-view [open]:has(.place) ins", "listen web02.example:443; | 443")
	b.sees("#host-view .subject:not(:has(code))", "Its facts are old.")
	b.do(chromedp.Navigate(b.address + "#host-100%"))
	b.sees("#host-view .empty", "This report has no target named 100%.")

	b.click(`[data-place=files]`)
	b.click(`#files-view [data-cause$=":7"] td:nth-child(2) a`)
	b.sees(".address", "File[/etc/nginx.conf] | Class[Nginx]")
	b.click("#edits-view .group:not(.later) h2 a")
	b.sees("#every-host a", "web01.example | web02.example")
	b.eval("history.back()")
	b.sees(".address", "File[/etc/nginx.conf] | Class[Nginx]")
}

func useKeyboard(b *tab) {
	b.serve(pageReport(), "")
	b.press("x")
	b.counts(".entry > details:not([open])", 0)
	b.press("xjjj" + kb.Enter)
	b.sees("[open] .address", "disk.data")
	b.press("m" + kb.ArrowDown + kb.ArrowRight + kb.Enter)
	b.sees(".profile h2", "db03.example")
	b.press("p")
	b.sees(".profile h2", "db02.example")
	b.press("?")
	b.counts("dialog", 1)
}

func largeFleet(b *tab) {
	b.serve(largeReport(10048, 500), "#edit-own300")
	b.sees(".linked ins", "value-300-")
	b.counts(".cells i", 10048)
	b.search("value-499-" + kb.Escape)
	b.counts(".entry", entriesAtOnce)
	b.click("#edits-view > .more")
	b.counts(".entry", 4*entriesAtOnce)
	b.eval(`location.hash = "#edits?q=value-499-"`)
	b.sees("ins", "value-499-")
	b.eval(`location.hash = "#hosts?q=ssh+node1004"`)
	b.counts("#every-host a", 8)
}

func otherSurroundings(b *tab) {
	file := filepath.Join(b.t.TempDir(), "report.html")
	if err := os.WriteFile(file, []byte(pageOf(b.t, pageReport())), 0o600); err != nil {
		b.t.Fatal(err)
	}
	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme",
		Value: "dark"}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark); err != nil {
		b.t.Fatal(err)
	}
	b.do(chromedp.EmulateViewport(360, 740), chromedp.Navigate("file://"+file))
	const background = "getComputedStyle(document.body).backgroundColor"
	b.expect(background, "rgb(14, 17, 22)")
	b.press("t")
	b.expect(background, "rgb(245, 246, 248)")
	for key, view := range map[string]string{"e": "#edits-view", "h": "#hosts-view", "f": "#files-view"} {
		b.press(key)
		b.counts(view, 1)
		b.expect(visible("body *")+".filter((node) => node.getBoundingClientRect().right > 360)"+
			".map((node) => node.tagName)", "")
	}

	if _, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled,
		emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		b.t.Fatal(err)
	}
	b.serve(largeReport(200, 60), "")
	b.sees("h1", "200 of 200 hosts affected (100%)")
	b.counts(".cells i", 200)
	b.counts(".entry", 61)
	b.counts("#search, #expand", 0)
}
