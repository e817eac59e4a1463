package reporters_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
	"fleetdiff/reporters"
)

func fileWith(content string) *engine.Snapshot {
	return &engine.Snapshot{Items: []engine.Item{resource("File[/etc/motd]",
		map[string]*value.Value{"content": value.NewString(content)}), resource("Service[ssh]", nil)}}
}

func failing(message string) *engine.Snapshot {
	return &engine.Snapshot{Problems: []engine.Problem{{Message: message, File: "site.pp", Line: 3}}}
}

func TestAHugeChangeFitsAndKeepsWhatBreaks(t *testing.T) {
	before, after := snapshots{"zz-last": fileWith("")}, snapshots{"zz-last": failing("the one error")}
	for n := range 300 {
		host := fmt.Sprint("host", n)
		before[host], after[host] = fileWith("old\n"),
			fileWith(strings.Repeat(fmt.Sprintf("line %d of many\n", n), 100))
	}
	report := reportOf(t, &diffing.Job{}, before, after)
	for limit, comment := range map[int]string{
		60_000: reporters.Markdown(report, reporters.Options{}),
		3_000:  reporters.Markdown(report, reporters.Options{Budget: 3_000}),
		15_000: reporters.Gerrit(report, reporters.Options{}),
		8_000:  reporters.Gerrit(report, reporters.Options{ReportURL: "https://forge.example/r"}),
	} {
		if len(comment) > limit || !strings.Contains(comment, "the one error") ||
			!strings.Contains(comment, "Left out") || activeMarkup(comment) != "" {
			t.Errorf("with a limit of %d, the comment has %d bytes:\n%.2000s", limit, len(comment), comment)
		}
	}
}

func TestSince(t *testing.T) {
	base := snapshots{"a": fileWith("1"), "b": fileWith("1"), "c": fileWith("1")}
	first := reportOf(t, &diffing.Job{}, base, snapshots{"a": failing("no"), "b": fileWith("2"), "c": fileWith("1")})
	second := reportOf(t, &diffing.Job{}, base, snapshots{"a": fileWith("1"), "b": fileWith("3"), "c": fileWith("3")})
	const lead = "Since the last run: "
	for _, c := range []struct {
		previous, current *report.Report
		want              string
	}{
		{nil, first, ""},
		{first, first, lead + "the same effect."},
		{first, second, lead + "1 host no longer broken, 1 host newly affected, 1 host affected differently."},
		{second, first, lead + "1 host newly broken, 1 host no longer affected, 1 host affected differently."},
	} {
		if got := reporters.Since(c.previous, c.current); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestLongReasonsAreCountedAndNeverAllCut(t *testing.T) {
	result := keyReport()
	result.Verdict = report.Verdict{Reasons: slices.Repeat([]string{strings.Repeat("too long ", 200)}, 8)}
	message := reporters.Gerrit(result, reporters.Options{ReportURL: "https://forge.example/r"})
	inOrder(t, message, "**Blocks the merge:**\n- too long", "- and 7 more reasons")
}
