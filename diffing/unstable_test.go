package diffing_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

func TestOnlyNoiseIsSetAsideAsUnstable(t *testing.T) {
	const repeats = 20
	// Each case is the two sides of a value, and the lines that the change is blamed for.
	cases := map[string][3]string{
		"time":                   {"made TIME", "made TIME"},
		"hex":                    {"id=HEX", "id=HEX"},
		"number":                 {"wait NUMBER s", "wait NUMBER s"},
		"punctuation":            {"key: BASE", "key: BASE"},
		"shuffle":                {"[SHUFFLE]", "[SHUFFLE]"},
		"new-element":            {"[SHUFFLE]", "[SHUFFLE, z]", "z"},
		"word-beside":            {"port 80 at TIME", "port 81 at TIME", "port 81"},
		"line-below":             {`at TIME\nport 80`, `at TIME\nport 81`, "-port 80 +port 81"},
		"line-added":             {`at TIME\nport 80\n`, `at TIME\nport 80\nssl on\n`, "+ssl on"},
		"constant-for-random":    {"id HEX", "id 0123456789abcdef", "0123456789abcdef"},
		"prefix":                 {"pool=faceHEX", "pool=fadeHEX", "fade"},
		"suffix":                 {"NUMBERms", "NUMBERus", "us"},
		"between":                {"HEXaHEX", "HEXbHEX", "+"},
		"prefix-removed":         {"blueNUMBER", "NUMBER", "blue"},
		"beside-odd-punctuation": {"a=BASE,b=blue,c=NUMBER", "a=BASE,b=pink,c=NUMBER", "pink"},
	}
	before, after := testenv.Files{}, testenv.Files{}
	for name, c := range cases {
		for i := range repeats {
			before[fmt.Sprint("hosts/", name, i)], after[fmt.Sprint("hosts/", name, i)] = c[0], c[1]+" "
		}
	}
	random, clock := rand.New(rand.NewPCG(1, 2)), 0
	fill := func(text, mark string, with func() string) string {
		for strings.Contains(text, mark) {
			text = strings.Replace(text, mark, with(), 1)
		}
		return text
	}
	info := pillarInfo
	info.Unstable = true
	script := enginetest.Scripted{Info: info,
		Evaluate: func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
			data, _ := tree.ReadFile("hosts/" + request.Target)
			clock += 1 + random.IntN(9)
			text := strings.ReplaceAll(strings.TrimSpace(string(data)), "TIME",
				fmt.Sprintf("%02d:%02d:%02d", clock/3600, clock/60%60, clock%60))
			text = fill(text, "HEX", func() string { return fmt.Sprintf("%016x", random.Uint64()) })
			text = fill(text, "NUMBER", func() string { return fmt.Sprint(random.IntN(100_000)) })
			text = fill(text, "BASE", func() string {
				return strings.Map(func(rune) rune { return rune("abcdefghijklmnopqrstuvwxyz+/"[random.IntN(28)]) },
					"123456789012")
			})
			text = fill(text, "SHUFFLE",
				func() string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(random.Perm(12)), "[]"), " ", ", ") })
			if text[0] != '[' {
				text = `"` + text + `"`
			}
			snapshot, err := pillar("k" + request.Target + ": " + text)
			snapshot.Untraced = "nothing is recorded"
			return snapshot, err
		}}
	result := run(t, changeJob(t, "", before, after), script.Find)
	blamed := map[string]string{}
	for _, edit := range result.Edits {
		var lines []string
		for _, line := range edit.Fields[0].Diff {
			if edit.Attribution == report.Caused && !line.Unchanged() {
				lines = append(lines, line.String())
			}
		}
		for _, target := range edit.Targets {
			blamed[target] += strings.Join(lines, " ")
		}
	}
	for _, target := range result.Targets {
		want, got := cases[strings.TrimRight(target.Name, "0123456789")][2], blamed[target.Name]
		if (target.State == report.Changed) != (want != "") || !strings.Contains(got, want) ||
			strings.HasPrefix(target.Name, "line-") && got != want {
			t.Errorf("%s is %s, for %q", target.Name, target.State, got)
		}
	}
}
