package value

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// PythonText returns what Python's str() gives for v, with map keys sorted.
func (v *Value) PythonText() string {
	switch v = v.Plain(); v.Kind {
	case Null:
		return "None"
	case Bool:
		return strings.ToUpper(v.Text[:1]) + v.Text[1:]
	case List, Map:
		return v.PythonLiteral()
	}
	return v.Text
}

// PythonLiteral returns what Python's repr() gives for v, with map keys sorted.
func (v *Value) PythonLiteral() string {
	v = v.Plain()
	if v.Kind == String {
		return PythonQuote(v.Text)
	}
	if v.Kind != List && v.Kind != Map {
		return v.PythonText()
	}
	members := make([]string, len(v.Items))
	for i, item := range v.Items {
		members[i] = item.PythonLiteral()
		if v.Kind == Map {
			members[i] = PythonQuote(v.Keys[i]) + ": " + members[i]
		}
	}
	if v.Kind == Map {
		return "{" + strings.Join(members, ", ") + "}"
	}
	return "[" + strings.Join(members, ", ") + "]"
}

// PythonQuote returns what Python's repr() gives for a string.
func PythonQuote(text string) string {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	var out strings.Builder
	out.WriteRune(quote)
	for _, r := range text {
		switch {
		case r == quote || r == '\\':
			out.WriteString(`\` + string(r))
		case strconv.IsPrint(r):
			out.WriteRune(r)
		case r < 0x100 && r != '\n' && r != '\r' && r != '\t':
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	out.WriteRune(quote)
	return out.String()
}

// PythonEqual is Equal, except that 1, 1.0 and true are the same.
func PythonEqual(a, b *Value) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	if a.Kind == b.Kind && a.Text == b.Text {
		return SameKeys(a, b) && slices.EqualFunc(a.Items, b.Items, PythonEqual)
	}
	x, y := a.rational(), b.rational()
	return x != nil && y != nil && x.Cmp(y) == 0
}

// rational is nil for what is no finite number.
func (v *Value) rational() *big.Rat {
	text := v.Text
	if v.Kind == Bool {
		text = map[string]string{"true": "1", "false": "0"}[text]
	} else if _, err := strconv.ParseFloat(text, 64); v.Kind != Number || err != nil {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}
