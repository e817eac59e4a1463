package yamljson

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"fleetdiff/internal/value"
)

// cuttable are documents that must be read in pieces; tricky ones may need to be read whole.
var (
	cuttable = []string{
		"---\na:\n  b: 1\n  c:\n  - x\n  - y: 1\n    z: [1,\n      2]\n# note\nd: |+\n  text\n\ne: 2020-01-02\n...\n",
		"return:\n- web1:\n    a: 1\n  web2:\n    a: yes\n- - 1\n  - 2\n",
		"a: &x\n  k: 1\n  l: &y [1]\nb:\n  <<: *x\n  k: 2\nc: *y\nd: &y 3\ne:\n  - *y\n  - <<: [*x, {m: 1}]\n",
		"a:\r\n  b: 'one\r\n    two'\r\n  c:\r\n    a long\r\n    text\r\n? k\r\n: v\r\n1: !!binary AA==",
	}
	tricky = []string{
		"a: \"one\nb: two\"\nc: 1\n", "a: [1,\n2]\nb: {\nc: 1}\n", "a: &x {k: 1}\nk: 2\n<<: *x\n", "a: &k x\n*k : 1\n",
		"a: 1\n---\nb: 2\n", "a: 1\n...\nb: 2\n", "a:\n  b: 1\n c: 2\n", "a: *gone\nb: 1\n", "text\nmore text\n",
		"...", "a:\n- 1\n  - 2\n", "a: 1\rb:\r  c: 2\n", "%YAML 1.1\n---\na: 1\nb: 2\n", "- a\nb: 1\n",
		"a:\n  b: 1\n- c\n",
	}
)

// agrees checks that text in pieces of some size is what it is as a whole.
func agrees(t *testing.T, text string, size int) {
	t.Helper()
	want, wantErr := value.FromYAML([]byte(text))
	json, err := convert(t.Context(), []byte(text), 1<<30, size)
	var got *value.Value
	if err == nil {
		got, err = value.FromJSON(json)
	}
	if err == nil && wantErr != nil && strings.Contains(wantErr.Error(), "limit") {
		return // pieces may hold more than a whole
	}
	if wantErr == nil {
		want, wantErr = value.FromJSON(want.AppendJSON(nil))
	}
	if (err == nil) != (wantErr == nil) || err == nil && !value.Equal(got, want) {
		t.Fatalf("%q in pieces of %d: got %s, %v; want %s, %v", text, size, json, err, want.AppendJSON(nil), wantErr)
	}
}

func TestPiecesGiveWhatTheWholeGives(t *testing.T) {
	for _, text := range append(tricky, cuttable...) {
		for size := range len(text) + 1 {
			agrees(t, text, size)
		}
	}
}

func TestUsualDocumentsAreNeverReadWhole(t *testing.T) {
	for _, text := range cuttable {
		for size := range len(text) {
			s := &splitter{ctx: t.Context(), text: []byte(text), pieceSize: size, writer: newWriter(0, 1<<20)}
			if err := s.below(len(header.FindString(text)), len(text), 0, 0); err != nil {
				t.Fatalf("%q in pieces of %d: %v", text, size, err)
			}
		}
	}
}

func TestAnErrorInALargeDocumentHasItsLine(t *testing.T) {
	row := "  - '" + strings.Repeat(",", 1000) + "'\n"
	text := "a:\n" + strings.Repeat(row, 600) + "b:\n  c: *hunter2\n"
	_, err := Convert(t.Context(), []byte(text), 1<<30)
	if got := fmt.Sprint(err); !strings.HasPrefix(got, "line 603: ") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
}

func TestAliasesCannotPassTheLimit(t *testing.T) {
	text := "a: &a " + strings.Repeat("x", 100_000) + "\nb:\n" + strings.Repeat("- *a\n", 100_000)
	if _, err := Convert(t.Context(), []byte(text), 1<<20); !strings.Contains(fmt.Sprint(err), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestCancellationStopsIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Convert(ctx, []byte(strings.Repeat("- a\n", 100_000)), 1<<30); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzPieces(f *testing.F) {
	for _, text := range append(tricky, cuttable...) {
		f.Add(text, uint8(0))
		f.Add(text, uint8(12))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) { agrees(t, text, int(size)) })
}
