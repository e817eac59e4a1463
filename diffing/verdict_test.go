package diffing_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform"
	"fleetdiff/diffing/terraform/planfile"
	"fleetdiff/internal/value"
)

// awkwardSecrets are parts of names, rules, values and fleetdiff's own words.
var awkwardSecrets = []string{
	"sudoers", "sudoers:admins", "firewall", "firewall-rules", "admins", "database1", "database", "production-volume",
	"disk.production", "File[/etc/sudoers]", "/etc/sudoers", "parameters", "no longer", "delete", "replace", "broken",
	"‹secret›", "‹host›", "*", "protected", "does-not-render", "true", "12345678", "changed-value", "c3Vkb2Vycw==",
}

var gateRules = []string{
	"protected_resources: ['sudoers:*']", "protected_resources: ['firewall-rules:admins']",
	"protected_resources: ['File[/etc/sudoers]']", "protected_resources: ['disk.production*']",
	"protected_targets: [database1]", "known_failing: ['database*']", "max_target_percent: 30", "max_fleet_percent: 40",
	"allow: [delete]", "allow: [broken]",
}

// A story is one change, with @1@ and @2@ in the places of two secrets.
type story struct {
	settings      string
	before, after fleet
	plan          string
}

func randomStory(random *rand.Rand) story {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	s := story{before: fleet{}, after: fleet{}}
	s.settings = "gate: {" + pick(gateRules...) + "}\n" + pick("", "ignore: [{address: 'sudoers:admins'}]")
	const host = "{password: '%s', sudoers: {admins: %s}, firewall-rules: %s, content: %s}"
	for _, name := range []string{"database1", "web1", "web2"} {
		s.before[name] = fmt.Sprintf(host, "@1@", "old", "{admins: 1}", "old")
		s.after[name] = fmt.Sprintf(host, pick("@1@", "@2@"), pick("old", "old", "changed-value"),
			pick("{admins: 1}", "{admins: 1}", "{admins: 2}", "{}"), pick("old", "old", "changed-value"))
		switch random.IntN(12) {
		case 0:
			delete(s.before, name)
		case 1:
			s.after[name] = "error: does-not-render with @1@"
		case 2:
			s.before[name], s.after[name] = "error: does-not-render", "error: does-not-render"
		}
	}
	s.plan = fmt.Sprintf(`{"format_version": "1.2", "resource_changes": [{"address": "disk.production[\"%s\"]",
		"mode": "managed", "type": "disk", "change": {"actions": [%s],
		"before": {"key": "@1@", "name": "production-volume"},
		"after": {"key": "%s", "name": "changed-value"},
		"before_sensitive": {"key": true}, "after_sensitive": {"key": true}}}]}`,
		pick("admins", "database"), pick(`"update"`, `"update"`, `"update"`, `"delete", "create"`), pick("@1@", "@2@"))
	return s
}

// resources makes a catalog of a pillar, whose password is marked instead of being known by its name.
func resources(hosts fleet) map[string]engine.Loader {
	loaders := map[string]engine.Loader{}
	for host, text := range hosts {
		loaders[host] = func() (*engine.Snapshot, error) {
			snapshot, err := pillar(text)
			if err == nil && !snapshot.Failed() {
				keys := snapshot.Items[0].Value
				snapshot.Items = []engine.Item{
					{Address: "File[/etc/sudoers]",
						Value: value.NewMap(map[string]*value.Value{"content": keys.Get("content")})},
					{Address: "User[app]",
						Value: value.NewMap(map[string]*value.Value{"x": value.NewSensitive(keys.Get("password"))})},
				}
			}
			return snapshot, err
		}
	}
	return loaders
}

// judged returns all that each engine's report decides, without its wording.
func (s story) judged(t *testing.T, first, second string) (decided []string) {
	fill := strings.NewReplacer("@1@", first, "@2@", second).Replace
	filled := func(hosts fleet) fleet {
		result := fleet{}
		for host, text := range hosts {
			result[host] = fill(text)
		}
		return result
	}
	before, after := filled(s.before), filled(s.after)
	plan, err := planfile.Read([]byte(fill(s.plan)))
	if err != nil {
		t.Fatal(err)
	}
	plans, err := terraform.Saved(map[string]*engine.Snapshot{"database1": plan}, nil)
	if err != nil {
		t.Fatal(err)
	}
	catalogs := engine.Saved(engine.Info{Name: "catalog", Noun: "host", Unit: "resource"}, resources(before),
		resources(after))
	for _, find := range []engine.Finder{saved(before, after), catalogs, plans} {
		result := run(t, jobWith(t, s.settings), find)
		text := fmt.Sprint(result.Verdict.Pass, len(result.Verdict.Reasons), len(result.Verdict.Warnings))
		for _, target := range result.Targets {
			text += fmt.Sprint(" ", target.State, target.Changed, target.Total)
		}
		decided = append(decided, text)
	}
	return decided
}

func TestNoChoiceOfSecretsChangesAVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	passed := map[bool]int{}
	for range 60 {
		s := randomStory(random)
		want := s.judged(t, "Zq81xTzw0pLm", "Yh27cVbn4kJd")
		for _, one := range want {
			passed[strings.HasPrefix(one, "true")]++
		}
		for range 8 {
			order := random.Perm(len(awkwardSecrets))
			first, second := awkwardSecrets[order[0]], awkwardSecrets[order[1]]
			if got := s.judged(t, first, second); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("the secrets %q and %q give\n%q, not\n%q, for %+v", first, second, got, want, s)
			}
		}
	}
	if passed[true] < 40 || passed[false] < 40 {
		t.Errorf("the verdicts are too alike to show anything: %v", passed)
	}
}

func TestWhatAHostGainsIsGated(t *testing.T) {
	const rule, plain, guarded = "gate: {protected_resources: ['sudo:*']}", "{a: 1}", "{a: 1, sudo: {alice: ALL}}"
	for name, c := range map[string]struct {
		before, after fleet
		pass          bool
	}{
		"an added host":               {fleet{"a": plain}, fleet{"a": plain, "b": guarded}, false},
		"one just like its neighbour": {fleet{"a": guarded}, fleet{"a": guarded, "b": guarded}, false},
		"one with nothing protected":  {fleet{"a": guarded}, fleet{"a": guarded, "b": plain}, true},
		"a fixed host":                {fleet{"a": "error: no"}, fleet{"a": guarded}, false},
		"a new map above the key":     {fleet{"a": plain}, fleet{"a": guarded}, false},
	} {
		if verdict := run(t, jobWith(t, rule), saved(c.before, c.after)).Verdict; verdict.Pass != c.pass {
			t.Errorf("%s: got %+v", name, verdict)
		}
	}
}

func TestANewHostIsSetBesideItsMostSimilarNeighbour(t *testing.T) {
	before := fleet{"db1": "{name: db1, port: 5432, role: db}", "web1": "{name: web1, port: 80, role: web}"}
	result := compare(t, before, fleet{"db1": before["db1"], "web1": before["web1"],
		"web2": "{name: web2, port: 81, role: web}"})
	if got := editsText(result); result.Targets[2].Neighbour != "web1" || got != "port\n-80\n+81" ||
		result.Edits[0].Attribution != report.Distinct {
		t.Errorf("got %+v and\n%s", result.Targets[2], got)
	}
}

func TestIgnoreHidesNoDeletedKey(t *testing.T) {
	job := jobWith(t, "ignore: [{address: 'users:*'}]")
	result := run(t, job, saved(fleet{"a": "users: {alice: 1, bob: 1}"}, fleet{"a": "users: {alice: 2}"}))
	if got := editsText(result); got != "users:bob\n-1" {
		t.Errorf("got\n%s", got)
	}
}

func TestAFingerprintCoversWhatIsNotPrinted(t *testing.T) {
	judge := func(last string) *report.Report {
		var lines strings.Builder
		for i := range 5000 {
			fmt.Fprintf(&lines, "  rule %d\n", i)
		}
		job := jobWith(t, "gate: {protected_resources: [rules]}")
		return run(t, job, saved(fleet{"a": "rules: none"}, fleet{"a": "rules: |\n" + lines.String() + "  " + last}))
	}
	one, other := judge("deny all"), judge("open all")
	if editsText(one) != editsText(other) {
		t.Fatal("the last line is printed, so this shows nothing")
	}
	if one.Verdict.Fingerprint == other.Verdict.Fingerprint {
		t.Error("an acceptance holds for another last line")
	}
}

func TestAFingerprintGivesNoSecretAway(t *testing.T) {
	fingerprint := func(password string) string {
		job := jobWith(t, "gate: {protected_resources: [password]}")
		return run(t, job, saved(fleet{"a": "password: first"},
			fleet{"a": "password: " + password})).Verdict.Fingerprint
	}
	if fingerprint("guess-one") != fingerprint("guess-two") {
		t.Error("a guess at the password can be checked against the fingerprint")
	}
}
