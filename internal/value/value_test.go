package value_test

import (
	"fmt"
	"strings"
	"testing"

	"fleetdiff/internal/value"
)

func TestYAMLIsTypedAsVersion11(t *testing.T) {
	for text, want := range map[string]string{
		"yes": "true", "Off": "false", "~": "null", "": "null", "y": `"y"`, "'yes'": `"yes"`, "!!str 1": `"1"`,
		"0644": "420", "0x1F": "31", "1_000": "1000", "22:22": "1342", "08": `"08"`, "0o17": `"0o17"`,
		"1.10": "1.1", "1e3": `"1e3"`, "1.0e+3": "1000.0", "1.2.3": `"1.2.3"`, "2024-01-31": `{"$date":"2024-01-31"}`,
		"123456789012345678901234567890": "123456789012345678901234567890",
		"{1: a, yes: b}":                 `{"1":"a","True":"b"}`,
		"{a: 1, a: 2}":                   `{"a":2}`,
		"{a: &x {k: 1, l: 2}, b: {<<: [*x, {k: 3, m: 4}], l: 5}}": `{"a":{"k":1,"l":2},"b":{"k":1,"l":5,"m":4}}`,
	} {
		v, err := value.FromYAML([]byte(text))
		if err != nil || string(v.AppendJSON(nil)) != want {
			t.Errorf("%q gave %s, %v; want %s", text, v.AppendJSON(nil), err, want)
		}
	}
}

func TestBadYAMLIsRefusedWithItsCause(t *testing.T) {
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	for _, c := range []struct{ text, want string }{
		{"a: 1\n---\nb: 2\n", "line 2: a second YAML document"},
		{"a:\n\tb: 1\n", "line 2: not valid YAML"},
		{"a: 1\nb: !vault x\n", "line 2: the YAML tag !vault"},
		{"a: {{ jinja }}\n", "quote it"},
		{"a: 2024-13-45\n", "looks like a date"},
		{"a: &a [*a]\n", "nest more than 200"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "nest more than 200"},
		{aliases, "once its aliases are expanded"},
		{strings.Repeat("9", 5000), "at most 4300 digits"},
	} {
		if _, err := value.FromYAML([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q gave %v, want %q", c.text, err, c.want)
		}
	}
}

func fromJSON(t *testing.T, text string) *value.Value {
	t.Helper()
	v, err := value.FromJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestEqual(t *testing.T) {
	if !value.Equal(fromJSON(t, `{"a": 1, "b": ["é"]}`), fromJSON(t, `{"b":["\u00e9"],"a":1}`)) {
		t.Error("the order of keys, or an escape, made a difference")
	}
	for _, pair := range [][2]string{
		{`1`, `"1"`}, {`[]`, `{}`}, {`null`, `""`}, {`[1,2]`, `[2,1]`}, {`{"a":1}`, `{"b":1}`}, {`{"a":null}`, `{}`},
		{`9007199254740993`, `9007199254740992`},
	} {
		if value.Equal(fromJSON(t, pair[0]), fromJSON(t, pair[1])) {
			t.Errorf("%s equals %s", pair[0], pair[1])
		}
	}
}

func TestBadJSONIsRefused(t *testing.T) {
	for _, text := range []string{"", `{"a": 1`, `{"a": 1} {}`, strings.Repeat("[", 300) + strings.Repeat("]", 300)} {
		if _, err := value.FromJSON([]byte(text)); err == nil {
			t.Errorf("%.20q was read", text)
		}
	}
}

func TestAListOrAnEmptyMapIsOneLeaf(t *testing.T) {
	if got := fromJSON(t, `{"a": [1, 2, 3], "b": {}, "c": {"d": 1, "e": null}}`).Leaves(); got != 4 {
		t.Errorf("%d leaves, want 4", got)
	}
}

func TestPythonEqual(t *testing.T) {
	for pair, want := range map[string]bool{
		"[1, 1.0]": true, "[1, true]": true, `[{"a": [0]}, {"a": [false]}]`: true, "[null, null]": true,
		`[1, "1"]`: false, "[0, null]": false, "[[], {}]": false, `[{"a": 1}, {"b": 1}]`: false,
		"[12345678901234567890, 12345678901234567891]": false, "[1e999999999, 1]": false,
	} {
		both, err := value.FromJSON([]byte(pair))
		if err != nil || value.PythonEqual(both.Items[0], both.Items[1]) != want {
			t.Errorf("%s: want %v (%v)", pair, want, err)
		}
	}
}

func TestOutlineGivesEachKeysLines(t *testing.T) {
	outline := value.OutlineYAML(
		[]byte("a: &x 1\nb:\n  c: >\n    one\n    two\n  d: {e: 1, f: 2}\ng:\n  h: *x\n  i: 3"))
	for path, want := range map[string]string{
		"a": "1-1", "b": "2-6", "b c": "3-5", "b d e": "6-6", "g": "0-0", "g h": "0-0", "g i": "9-9", "a z": "",
	} {
		got := ""
		if key := outline.Get(strings.Fields(path)...); key != nil {
			got = fmt.Sprintf("%d-%d", key.First, key.Last)
		}
		if got != want {
			t.Errorf("%s is on lines %q, want %q", path, got, want)
		}
	}
}
