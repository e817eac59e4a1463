package value

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// The YAML library types scalars by YAML 1.2; Salt and reclass go by 1.1.
var (
	yamlWords = map[string]*Value{
		"": Nil, "~": Nil, "null": Nil, "Null": Nil, "NULL": Nil,
		"yes": True, "Yes": True, "YES": True, "true": True, "True": True, "TRUE": True,
		"on": True, "On": True, "ON": True,
		"no": False, "No": False, "NO": False, "false": False, "False": False, "FALSE": False,
		"off": False, "Off": False, "OFF": False,
	}
	yamlInt   = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$`)
	yamlFloat = regexp.MustCompile(`^(([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?` +
		`|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	yamlTime = regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?)` +
		`(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|([-+])(\d\d?)(?::(\d\d))?))?)?$`)
)

// isPlainString is a quick test that lets most unquoted text skip the patterns.
func isPlainString(text string) bool {
	if len(text) <= 5 && (yamlWords[text] != nil || text == "=" || text == "<<") {
		return false
	}
	first := text[0]
	return (first < '0' || first > '9') && first != '-' && first != '+' && first != '.' || strings.Count(text, ".") > 1
}

// YAMLScalar types a scalar as PyYAML's safe loader does.
func YAMLScalar(node *yaml.Node) (*Value, error) {
	text := node.Value
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		return taggedScalar(node)
	case node.Style != 0 || isPlainString(text):
		return NewString(text), nil
	case yamlWords[text] != nil:
		return yamlWords[text], nil
	case text == "=" || text == "<<":
		return nil, ErrorAt(node, "a bare %s is not a value in YAML 1.1; quote it", text)
	case yamlInt.MatchString(text):
		return parseYAMLInt(node)
	case yamlFloat.MatchString(text):
		return parseYAMLFloat(node)
	}
	if parts := yamlTime.FindStringSubmatch(text); parts != nil && (parts[4] != "" || len(text) == len(time.DateOnly)) {
		return parseYAMLTime(node, parts)
	}
	return NewString(text), nil
}

func taggedScalar(node *yaml.Node) (*Value, error) {
	switch node.Tag {
	case "!!str":
		return NewString(node.Value), nil
	case "!!null":
		return Nil, nil
	case "!!int":
		return parseYAMLInt(node)
	case "!!float":
		return parseYAMLFloat(node)
	case "!!bool":
		if word := yamlWords[strings.ToLower(node.Value)]; word.Is(Bool) {
			return word, nil
		}
	case "!!timestamp":
		if parts := yamlTime.FindStringSubmatch(node.Value); parts != nil {
			return parseYAMLTime(node, parts)
		}
	case "!!binary":
		if raw, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), "")); err == nil {
			return NewBinary(string(raw)), nil
		}
	default:
		return nil, unsupportedTag(node)
	}
	return nil, ErrorAt(node, "this is not a valid %s", node.Tag)
}

func splitSign(text string) (digits string, negative bool) {
	return strings.TrimLeft(strings.ReplaceAll(text, "_", ""), "+-"), strings.HasPrefix(text, "-")
}

// maxIntegerLength keeps base conversion, which is not linear, quick.
const maxIntegerLength = 4300

func parseYAMLInt(node *yaml.Node) (*Value, error) {
	if len(node.Value) > maxIntegerLength {
		return nil, ErrorAt(node, "an integer may have at most %d digits", maxIntegerLength)
	}
	digits, negative := splitSign(node.Value)
	base := 0 // by its prefix
	if strings.Contains(digits, ":") {
		base = 10
	}
	total := new(big.Int)
	for part := range strings.SplitSeq(digits, ":") {
		n, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, ErrorAt(node, "this is not a valid integer")
		}
		total.Add(total.Mul(total, big.NewInt(60)), n)
	}
	if negative {
		total.Neg(total)
	}
	return NewNumber(total.String()), nil
}

func parseYAMLFloat(node *yaml.Node) (*Value, error) {
	digits, negative := splitSign(strings.ToLower(node.Value))
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	total := 0.0
	for part := range strings.SplitSeq(digits, ":") {
		f, err := strconv.ParseFloat(part, 64)
		if err != nil && !math.IsInf(f, 0) {
			return nil, ErrorAt(node, "this is not a valid number")
		}
		total = total*60 + f
	}
	if negative {
		total = -total
	}
	return NewNumber(pythonFloat(total)), nil
}

func pythonFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// parseYAMLTime spells the groups of yamlTime as Python prints a date or datetime.
func parseYAMLTime(node *yaml.Node, parts []string) (*Value, error) {
	text, layout := fmt.Sprintf("%s-%02s-%02s", parts[1], parts[2], parts[3]), time.DateOnly
	if parts[4] != "" {
		text, layout = fmt.Sprintf("%s %02s:%s:%s", text, parts[4], parts[5], parts[6]), time.DateTime
	}
	if _, err := time.Parse(layout, text); err != nil {
		return nil, ErrorAt(node, "this looks like a date but is none; quote it if it is text")
	}
	if micros := (parts[7] + "000000")[:6]; micros != "000000" {
		text += "." + micros
	}
	if parts[8] == "Z" {
		text += "+00:00"
	} else if parts[8] != "" {
		text += fmt.Sprintf("%s%02s:%02s", parts[9], parts[10], parts[11])
	}
	return &Value{Kind: Time, Text: text}, nil
}
