package query_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/dump"
	"fleetdiff/internal/testkit/puppetdbtest"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

// comparable returns each row as text, without the omitted fields and the order of tags, which PuppetDB leaves open.
// The keys of parameters and facts keep their order, since templates show it.
func comparable(rows []byte, omitted []string, ordered bool) []string {
	var texts []string
	for _, row := range dump.JSON(rows).Elements(value.MaxValues) {
		var cells []string
		for _, member := range row.Members() {
			cell := jsontext.Value(member.Value).Clone()
			_ = cell.Format(jsontext.CanonicalizeRawFloats(true), jsontext.ReorderRawObjects(member.Key == "value"))
			if tags := strings.Split(strings.Trim(string(cell), "[]"), ","); member.Key == "tags" {
				slices.Sort(tags)
				cell = jsontext.Value(strings.Join(tags, ","))
			}
			if !slices.Contains(omitted, member.Key) {
				cells = append(cells, member.Key+"="+string(cell))
			}
		}
		slices.Sort(cells)
		texts = append(texts, strings.Join(cells, " "))
	}
	if !ordered {
		slices.Sort(texts)
	}
	return texts
}

// agree returns how many rows both gave, or -1 if both refused or the answer depends on PuppetDB's version.
func agree(t *testing.T, db *puppetdbtest.Server, f *fleet, endpoint string, q any, ordered bool) int {
	t.Helper()
	reply, _ := f.ask(t, endpoint, q)
	body, answered := db.Query(t, endpoint, q)
	got, want := comparable(reply.Rows, reply.Omitted, ordered), comparable(body, reply.Omitted, ordered)
	switch {
	case strings.Contains(reply.Gap, "PuppetDB 7 and 8 disagree"):
		return -1
	case reply.Gap != "" || answered != (reply.Refused == ""):
		t.Errorf("%s\nwe say %s%s%.200s\nPuppetDB says %.300s", encode(q), reply.Gap, reply.Refused, reply.Rows, body)
	case !answered:
		return -1
	case !slices.Equal(got, want):
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		t.Errorf("%s\nfrom row %d, we have %d: %.300s\nPuppetDB has %d: %.300s", encode(q), same,
			len(got), strings.Join(got[same:], " | "), len(want), strings.Join(want[same:], " | "))
	}
	return len(got)
}

func TestGeneratedQueriesGiveWhatPuppetDBGives(t *testing.T) {
	db := puppetdbtest.Use(t)
	for seed := range uint64(testenv.Size(1, 5)) {
		random := rand.New(rand.NewPCG(seed, 1))
		g := generator{random, sampleHosts(random)}
		db.Empty(t)
		store(t, db, g.hosts...)
		f := newFleet(g.hosts...)
		count, inPQL, signs := testenv.Size(300, 1000), 0, map[int]int{}
		for range count {
			q, ordered := g.query()
			var asked any = q.array
			if q.pql != "" && random.IntN(3) > 0 {
				asked, inPQL = q.pql, inPQL+1
			}
			signs[min(agree(t, db, f, "", asked, ordered), 1)]++
		}
		t.Logf("seed %d: %d queries, %d in PQL; %d with rows, %d without, %d not answered",
			seed, count, inPQL, signs[1], signs[0], signs[-1])
		if signs[1] < count/2 || signs[-1] > count/10 {
			t.Errorf("too few of the queries have rows to prove much")
		}
	}
}

// mutated returns q with one part replaced, dropped or doubled.
func mutated(random *rand.Rand, q list) list {
	q, at := slices.Clone(q), random.IntN(len(q))
	if inner, ok := q[at].(list); ok && len(inner) > 0 && random.IntN(5) > 0 {
		q[at] = mutated(random, inner)
		return q
	}
	switch random.IntN(8) {
	case 0:
		return slices.Delete(q, at, at+1)
	case 1:
		return slices.Insert(q, at, q[at])
	}
	q[at] = pick(random, pick(random, oddValues...), pick[any](random, "=", "~", "<", "in", "not", "null?", "tags"),
		pick[any](random, "certname", "value", "line", "path", "parameters",
			"facts", "nodes", "facts.role", "exported"))
	return q
}

func TestMistakenQueriesAreNeverAnsweredOtherwise(t *testing.T) {
	db := puppetdbtest.Use(t)
	random := rand.New(rand.NewPCG(5, 1))
	g := generator{random, sampleHosts(random)}
	store(t, db, g.hosts...)
	f := newFleet(g.hosts...)
	for range testenv.Size(100, 3000) {
		q, _ := g.query()
		mistaken := list{"from", q.array[1], mutated(random, q.array[2].(list))}
		if reply, _ := f.ask(t, "", mistaken); reply.Gap == "" {
			agree(t, db, f, "", mistaken, false)
		}
	}
}

func TestWrittenQueriesGiveWhatPuppetDBGives(t *testing.T) {
	db := puppetdbtest.Use(t)
	hosts := sampleHosts(rand.New(rand.NewPCG(0, 1)))
	store(t, db, hosts...)
	f := newFleet(hosts...)
	for file, refused := range map[string]bool{"answered.txt": false, "refused.txt": true} {
		text, err := os.ReadFile("testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			endpoint, q := "", any(line)
			if name, array, ok := strings.Cut(line, " "); ok && name[0] == '/' {
				endpoint, q = name[1:], jsontext.Value(array)
			}
			rows := agree(t, db, f, endpoint, q, strings.Contains(line, "order"))
			if rows < 0 != refused && !t.Failed() {
				t.Errorf("%s does not belong in %s", line, file)
			}
		}
	}
}
