package salt

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"fleetdiff/internal/config"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/generate"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

var (
	saltCalls = flag.Int("salt-calls", 4, "how many of 120 minions to compare with salt-call")
	edits     = flag.Int("edits", 10, "how many random changes to try")
)

func TestPillarsEqualSaltCall(t *testing.T) {
	needSalt(t)
	files := generate.SaltTree(120)
	repo := testenv.NewRepo(t, files)
	e := open(t, newJob(t, repo, "main"))
	install, err := findInstallation()
	if err != nil {
		t.Fatal(err)
	}
	// The first two are the ones that the top file singles out.
	minions := slices.DeleteFunc(generate.Minions(files), func(name string) bool { return name == "web001.ams" || name == "db002.fra" })
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(minions), func(i, j int) { minions[i], minions[j] = minions[j], minions[i] })
	for _, minion := range append([]string{"web001.ams", "db002.fra"}, minions...)[:*saltCalls] {
		conf := t.TempDir()
		line, written := generate.SaltCall(repo, conf, minion, files)
		testenv.Write(t, conf, written)
		box := install.box(config.Grants{}) // which has no network
		box.Mounts = append(box.Mounts, sandbox.Mount{Source: repo}, sandbox.Mount{Source: conf, Writable: true})
		result, err := box.Run(t.Context(), line[0], line[1:]...)
		if err != nil || result.ExitCode != 0 {
			t.Fatalf("salt-call: %v\n%s", err, result.Stderr)
		}
		printed, err := value.FromJSON(result.Stdout)
		if err != nil || printed.Get("local").Leaves() < 50 {
			t.Fatalf("salt-call printed %s: %v", result.Stdout, err)
		}
		if got, want := outcome(evaluate(t, e, minion)), string(printed.Get("local").AppendJSON(nil)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", minion, got, want)
		}
	}
}

// randomEdit changes a file, removes one, or adds one that some minion may look for.
func randomEdit(random *rand.Rand, files generate.Files) (name, content string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	minion := pick(generate.Minions(files)...)
	role, site := minion[:strings.IndexByte(minion, '0')], minion[len(minion)-3:]
	name = pick(slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return name == config.FileName })...)
	switch random.IntN(6) {
	case 0:
		return name, testenv.Deleted
	case 1:
		return pick("pillar/hosts/"+strings.ReplaceAll(minion, ".", "_")+pick(".sls", "/init.sls"), "pillar/"+role+".sls",
			"pillar/users/"+pick("new.sls", "deep/er/init.sls"), pick("pillar/ntp.sls", "pillar/monitoring/init.sls", "pillar/unused.sls")), "added: true\n"
	case 2:
		return "pillar/overrides/" + role + "." + site + ".jinja", "  added: true\n"
	}
	var digits []int
	for i, c := range files[name] {
		if c >= '0' && c <= '8' {
			digits = append(digits, i)
		}
	}
	if len(digits) == 0 || path.Ext(name) == ".sls" && random.IntN(2) == 0 {
		return name, files[name] + "\nappended: true\n"
	}
	text := []byte(files[name])
	text[digits[random.IntN(len(digits))]]++
	return name, string(text)
}

func TestRandomEditsMissNoMinion(t *testing.T) {
	needSalt(t)
	files := generate.SaltTree(9)
	repo := testenv.NewRepo(t, files)
	before := map[string]string{}
	warm := open(t, newJob(t, repo, "main"))
	for _, minion := range generate.Minions(files) {
		before[minion] = outcome(evaluate(t, warm, minion))
	}
	enginetest.Warm(t, newJob(t, repo, "main"), Find)
	random := rand.New(rand.NewPCG(6, 6))
	leftOut := 0
	for i := range *edits {
		name, content := randomEdit(random, files)
		t.Run(fmt.Sprint(i, " ", name), func(t *testing.T) {
			testenv.Branch(t, repo, "edit", testenv.Files{name: content})
			job := newJob(t, repo, "edit")
			e, chosen := open(t, job), selected(t, job)
			for minion, want := range before {
				if slices.Contains(chosen, minion) {
					continue
				}
				leftOut++
				if got := outcome(evaluate(t, e, minion)); got != want {
					t.Errorf("%s was left out, but\n was %s\nis now %s", minion, want, got)
				}
			}
		})
	}
	if t.Logf("%d of %d were left out", leftOut, *edits*len(before)); leftOut < *edits*len(before)/3 {
		t.Error("selection spares too few minions")
	}
}
