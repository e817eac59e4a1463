package diffing_test

import (
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/command"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/reclass"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/salt"
	"fleetdiff/diffing/terraform"
	"fleetdiff/internal/cache"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

// An example is an engine with a repository to edit.
type example struct {
	folder, program string
	find            engine.Finder
	// additions, if set, is a folder of testdata with more ways to read a file than the example shows.
	additions string
	// rounds is how many changes the usual run tries.
	rounds int
	// seed picks other edits, where those few would not both change and break a target.
	seed uint64
	// bySource is set if the engine tells a target's inputs without evaluating it.
	bySource bool
}

var examples = []example{
	{folder: "reclass/main", find: reclass.Find, rounds: 30, bySource: true},
	{folder: "salt", program: "salt-call", find: salt.Find, rounds: 4},
	{folder: "puppet", program: "puppet", find: puppet.Find, additions: "puppet", rounds: 4, seed: 39},
	{folder: "terraform/main", program: "tofu", find: terraform.Find, rounds: 3, bySource: true},
	{folder: "ansible", program: "ansible-inventory", find: command.Find, rounds: 3},
}

// The base moves on between rounds, and is at times broken itself, so the filled cache also holds records that are
// stale.
func TestTheCacheAndAllChangeNoAnswer(t *testing.T) {
	for _, example := range examples {
		t.Run(example.folder, func(t *testing.T) {
			if example.program != "" {
				testenv.Program(t, example.program)
				testenv.Sandbox(t)
			}
			t.Parallel()
			seen := example.tryRandomChanges(t)
			t.Logf("states: %v", seen)
			if seen[report.Changed] == 0 || seen[report.Broken]+seen[report.Failing] == 0 {
				t.Error("the edits changed or broke nothing, so they show nothing")
			}
		})
	}
}

func (e example) tryRandomChanges(t *testing.T) map[report.State]int {
	original := testenv.Read(t, filepath.Join(testenv.Root(), "examples", e.folder))
	if e.additions != "" {
		maps.Copy(original, testenv.Read(t, filepath.Join("testdata", e.additions)))
	}
	repo, filled := testenv.NewRepo(t, original), cache.Dir(t.TempDir())
	editor := editor{rand.New(rand.NewPCG(12+e.seed, 1))}
	seen, base := map[report.State]int{}, original
	for round := range testenv.Size(e.rounds, 15*e.rounds) {
		if round%3 == 2 {
			base = edited(original, editor.edit(original, editor.IntN(len(edits))))
			testenv.Git(t, repo, "rm", "--quiet", "-r", ".")
			testenv.Commit(t, repo, "Move on", base)
		}
		change := editor.edit(base, round%len(edits))
		maps.Copy(change, editor.edit(edited(base, change), 0))
		testenv.Branch(t, repo, "change", change)

		if round == 0 {
			e.run(t, repo, filled, false)
		}
		empty, warm, all := e.run(t, repo, nil, false), e.run(t, repo, filled, false), e.run(t, repo, filled, true)
		if got, want := answer(t, warm), answer(t, empty); got != want {
			t.Fatalf("round %d, editing %q:\nfilled cache %s\n empty cache %s", round, change, got, want)
		}
		if e.bySource {
			forgetUntouched(all, empty)
		}
		if got, want := answer(t, all), answer(t, empty); got != want {
			t.Fatalf("round %d, editing %q:\n      --all %s\nempty cache %s", round, change, got, want)
		}
		for _, target := range all.Targets {
			seen[target.State]++
		}
	}
	return seen
}

func (e example) run(t *testing.T, repo string, store cache.Store, all bool) *report.Report {
	t.Helper()
	job := &diffing.Job{Cache: store, All: all, Jobs: 1}
	job.Base, job.Head = testenv.Trees(t, repo, "main", "change")
	settings, err := config.Load(job.Base)
	if err != nil {
		t.Fatal(err)
	}
	job.Settings = *settings
	job.Grants.Puppet.Modules = []string{t.TempDir()} // the system's only slow Puppet down
	result, err := diffing.Run(t.Context(), job, e.find)
	if err != nil {
		return diffing.Failed(job.Change, err, job.Settings.Gate)
	}
	return result
}

// answer is a report without what says how it was come by.
func answer(t *testing.T, result *report.Report) string {
	bare := *result
	bare.Targets = slices.Clone(result.Targets)
	for i := range bare.Targets {
		target := &bare.Targets[i]
		if target.Evaluated, target.Reason = false, ""; target.State == report.Unchanged {
			target.Total = 0
		}
	}
	return asJSON(t, bare)
}

// forgetUntouched removes what the base already has on targets that their source proves
// untouched: a failure, or a pending plan. Only --all evaluates those, and none of it may block.
func forgetUntouched(all, selected *report.Report) {
	untouched := map[string]bool{}
	for i, target := range all.Targets {
		if i < len(selected.Targets) && !selected.Targets[i].Evaluated && !target.Touched && target.Changed == 0 &&
			(target.State == report.Failing || target.Pending > 0) {
			untouched[target.Name], all.Targets[i] = true, selected.Targets[i]
		}
	}
	if len(untouched) == 0 {
		return
	}
	for _, result := range []*report.Report{all, selected} {
		result.Failures = slices.DeleteFunc(result.Failures,
			func(f report.Failure) bool { return f.State == report.Failing })
		result.Edits = slices.DeleteFunc(result.Edits,
			func(edit report.Edit) bool { return !edit.Attribution.ByChange() })
		result.Verdict.Warnings = slices.DeleteFunc(result.Verdict.Warnings, func(warning string) bool {
			return strings.Contains(warning, " already")
		})
	}
}

func edited(files, change testenv.Files) testenv.Files {
	result := maps.Clone(files)
	maps.Copy(result, change)
	maps.DeleteFunc(result, func(_, text string) bool { return text == testenv.Deleted })
	return result
}

// An editor makes random edits, and knows no engine's language.
type editor struct{ *rand.Rand }

var (
	number = regexp.MustCompile(`[ =]\d+\b`)
	word   = regexp.MustCompile(`[a-z]{3,}`)
)

// edits each return what becomes of one file.
var edits = []func(e editor, name, text string) testenv.Files{
	func(e editor, name, text string) testenv.Files {
		return testenv.Files{name: e.extend(number, text, "1")}
	},
	func(_ editor, name, text string) testenv.Files { return testenv.Files{name: text + "\n{{ ] '\n"} },
	func(_ editor, name, _ string) testenv.Files { return testenv.Files{name: testenv.Deleted} },
	func(e editor, name, text string) testenv.Files { return testenv.Files{name: e.extend(word, text, "x")} },
	func(e editor, name, text string) testenv.Files {
		return testenv.Files{path.Join(path.Dir(name), "new"+path.Base(name)): e.extend(number, text, "2")}
	},
	func(e editor, name, text string) testenv.Files {
		lines := strings.SplitAfter(text, "\n")
		at := e.IntN(len(lines))
		return testenv.Files{name: strings.Join(slices.Delete(lines, at, at+1), "")}
	},
	func(_ editor, name, text string) testenv.Files { return testenv.Files{name: text + "\n# A remark.\n"} },
}

func (e editor) edit(files testenv.Files, kind int) testenv.Files {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool {
		return name == config.FileName || path.Ext(name) == ".tfstate" || kind == 0 && !number.MatchString(files[name])
	})
	name := names[e.IntN(len(names))]
	return edits[kind](e, name, files[name])
}

// extend adds to one of the places that match.
func (e editor) extend(places *regexp.Regexp, text, more string) string {
	found := places.FindAllStringIndex(text, -1)
	if len(found) == 0 {
		return text
	}
	end := found[e.IntN(len(found))][1]
	return text[:end] + more + text[end:]
}
