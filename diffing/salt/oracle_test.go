package salt

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/generate"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

var (
	saltCalls = flag.Int("salt-calls", 2, "how many of 120 minions to compare with salt-call")
	edits     = flag.Int("edits", 10, "how many random changes to try")
)

// standIn is a state module that does nothing, for those that would change more than files.
const standIn = `def _done(name):
    return {"name": name, "result": True, "changes": {}, "comment": ""}
def installed(name, **kwargs): return _done(name)
def running(name, **kwargs): return _done(name)
def present(name, **kwargs): return _done(name)
def run(name, **kwargs): return _done(name)
def mod_watch(name, **kwargs): return _done(name)
`

// An oracle is Salt itself, on a generated tree.
type oracle struct {
	*testing.T
	repo  string
	files generate.Files
}

// call returns what a function gives a minion, and the files that it wrote.
func (o oracle) call(minion, function string) (*value.Value, testenv.Files) {
	install, err := findInstallation()
	if err != nil {
		o.Fatal(err)
	}
	conf, scratch := o.TempDir(), o.TempDir()
	line, written := generate.SaltCall(o.repo, conf, minion, function, o.files)
	if function == "state.apply" {
		written["minion"] += "states_dirs: ['" + conf + "/stand-ins']\n"
		for _, module := range []string{"pkg", "service", "user", "cmd"} {
			written["stand-ins/"+module+".py"] = standIn
		}
	}
	testenv.Write(o, conf, written)
	box := install.box(config.Grants{}) // which has no network
	box.Mounts = append(box.Mounts, sandbox.Mount{Source: o.repo}, sandbox.Mount{Source: conf, Writable: true},
		sandbox.Mount{Source: scratch, Target: generate.StatesFolder, Writable: true})
	result, err := box.Run(o.Context(), line[0], line[1:]...)
	if err != nil || result.ExitCode != 0 {
		o.Fatalf("salt-call %s: %v\n%s", function, err, result.Stderr)
	}
	printed, err := value.FromJSON(result.Stdout)
	if err != nil {
		o.Fatalf("salt-call printed %s: %v", result.Stdout, err)
	}
	return printed.Get("local"), testenv.Read(o, scratch)
}

// asItems words Salt's low chunks as the manual says that items are, but for their content.
func asItems(chunks []*value.Value) map[string]string {
	address := func(chunk *value.Value) string {
		module, title := chunk.Get("state").Str(), chunk.Get("name").Str()
		if module == "cmd" {
			title = chunk.Get("__id__").Str()
		}
		return strings.ToUpper(module[:1]) + module[1:] + "[" + title + "]"
	}
	named := map[string]string{}
	for _, chunk := range chunks {
		named[chunk.Get("state").Str()+": "+chunk.Get("name").Str()] = address(chunk)
		named[chunk.Get("state").Str()+": "+chunk.Get("__id__").Str()] = address(chunk)
	}
	recipe := strings.Fields("source template context defaults contents contents_pillar dataset dataset_pillar " +
		"serializer")
	items := map[string]string{}
	for _, chunk := range chunks {
		entries := map[string]*value.Value{}
		for key, argument := range chunk.Entries() {
			order, _ := strconv.ParseFloat(argument.Text, 64)
			switch {
			case slices.Contains(requisites, key):
				var names []string
				for _, one := range argument.Items {
					written := one.Keys[0] + ": " + one.Items[0].Text
					names = append(names, cmp.Or(named[written], written))
				}
				entries[key] = value.NewStrings(slices.Sorted(slices.Values(names)))
			case key == "mode" || key == "dir_mode":
				entries[key] = value.NewString(fmt.Sprintf("%04s", argument.Text))
			case key == "order" && order < 10000: // Salt counts its own from there, and adds a fraction for names
				entries[key] = value.NewInt(int(order))
			case key == "name" && strings.HasSuffix(address(chunk), "["+argument.Text+"]"):
			case !slices.Contains(append(recipe, "state", "order", "use", "watch_in"), key) &&
				!strings.HasPrefix(key, "__"):
				entries[key] = argument
			}
		}
		items[address(chunk)] = string(value.NewMap(entries).AppendJSON(nil))
	}
	return items
}

// splitContent returns a snapshot's states without their content, and the files that they would write.
func splitContent(snapshot *engine.Snapshot) (states map[string]string, files testenv.Files) {
	states, files = map[string]string{}, testenv.Files{}
	for _, item := range snapshot.Items {
		if !strings.HasSuffix(item.Address, "]") {
			continue
		}
		name := strings.TrimSuffix(strings.TrimPrefix(item.Address, "File["+generate.StatesFolder+"/"), "]")
		if content := item.Value.Get("content"); content != nil {
			files[name] = content.Plain().Text
		}
		for inner, content := range item.Value.Get("files").Entries() {
			files[name+"/"+inner] = content.Plain().Text
		}
		entries := maps.Collect(item.Value.Entries())
		delete(entries, "content")
		delete(entries, "files")
		states[item.Address] = string(value.NewMap(entries).AppendJSON(nil))
	}
	return states, files
}

func (o oracle) agree(minion string, got, want map[string]string, least int) {
	both := maps.Clone(got)
	maps.Copy(both, want)
	if len(want) < least {
		o.Errorf("%s: Salt gives only %q", minion, want)
	}
	for key := range both {
		if got[key] != want[key] {
			o.Errorf("%s, %s:\n got %q\nwant %q", minion, key, got[key], want[key])
		}
	}
}

func TestMinionsEqualSaltCall(t *testing.T) {
	needSalt(t)
	files := generate.SaltTree(120)
	o := oracle{t, testenv.NewRepo(t, files), files}
	e := open(t, newJob(t, o.repo, "main"))
	// The top files single these out.
	first := []string{"web001.ams", "queue004.ams", "db002.fra"}
	minions := slices.DeleteFunc(generate.Minions(files),
		func(name string) bool { return slices.Contains(first, name) })
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(minions),
		func(i, j int) { minions[i], minions[j] = minions[j], minions[i] })
	for _, minion := range append(first, minions...)[:*saltCalls] {
		snapshot := evaluate(t, e, minion)
		if snapshot.Failed() || len(snapshot.Faults)+len(snapshot.Notes) > 0 {
			t.Fatalf("%s: %v %v %v", minion, snapshot.Problems, snapshot.Faults, snapshot.Notes)
		}
		pillar, _ := o.call(minion, "pillar.items")
		if got, want := snapshot.Items[0].Value, pillar; !value.Equal(got, want) || want.Leaves() < 50 {
			t.Errorf("%s:\n got %s\nwant %s", minion, got.AppendJSON(nil), want.AppendJSON(nil))
		}
		states, contents := splitContent(snapshot)
		chunks, _ := o.call(minion, "state.show_lowstate")
		o.agree(minion, states, asItems(chunks.Elements()), 40)
		_, written := o.call(minion, "state.apply")
		o.agree(minion, contents, written, 20)
	}
}

// randomEdit changes a file, removes one, or adds one that some minion may look for.
func randomEdit(random *rand.Rand, files generate.Files) (name, content string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	minion := pick(generate.Minions(files)...)
	role, site := minion[:strings.IndexByte(minion, '0')], minion[len(minion)-3:]
	name = pick(slices.DeleteFunc(slices.Sorted(maps.Keys(files)),
		func(name string) bool { return name == config.FileName })...)
	switch random.IntN(7) {
	case 0:
		return name, testenv.Deleted
	case 1:
		return pick("pillar/hosts/"+strings.ReplaceAll(minion, ".", "_")+pick(".sls", "/init.sls"),
			"pillar/"+role+".sls",
			"pillar/users/"+pick("new.sls", "deep/er/init.sls"),
			pick("pillar/ntp.sls", "pillar/monitoring/init.sls", "pillar/unused.sls")), "added: true\n"
	case 3:
		return pick("salt/common/files/issue."+site, "salt/common/profile.d/new.sh", "salt/"+role+".sls",
			"salt/ntp/check.sls",
			"salt/_states/user.py", "salt/"+role+"/files/unused"), "added: pkg.installed\n"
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
	t.Logf("%d of %d were left out", leftOut, *edits*len(before))
	if leftOut < *edits*len(before)/3 {
		t.Error("selection spares too few minions")
	}
}
