package config

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"fleetdiff/internal/value"
)

// maxSize is far above any real settings. Those of a change are a stranger's.
const maxSize = 256 << 10

const maxErrors = 20

var (
	unknownKey = regexp.MustCompile(`(?s)field (.*) not found in type \S+$`)
	wrongType  = regexp.MustCompile(`(?s)^(line \d+: )cannot unmarshal .* into (\S+(?: \{\})?)$`)
	// quotesValue matches the other errors of the library that repeat a value.
	quotesValue = regexp.MustCompile(`^yaml: (?:cannot decode|invalid map key)`)
)

// decode fills out from YAML, and words the library's errors for people who know no Go.
func decode(data []byte, out any) error {
	if len(data) > maxSize {
		return fmt.Errorf("it is larger than the limit of %d KiB", maxSize>>10)
	}
	root, err := value.ParseYAML(data)
	if err != nil || root == nil {
		return err
	}
	if err := value.CheckYAMLKeys(root); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	err = decoder.Decode(out)
	typeErr, isTypeErr := errors.AsType[*yaml.TypeError](err)
	switch {
	case err == nil:
		return nil
	case isTypeErr:
		return reword(typeErr.Errors[:min(len(typeErr.Errors), maxErrors)])
	case quotesValue.MatchString(err.Error()):
		return errors.New("a value does not fit its YAML tag, or a key is a list or map")
	}
	return err
}

func reword(messages []string) error {
	for i, message := range messages {
		if match := wrongType.FindStringSubmatch(message); match != nil {
			messages[i] = match[1] + "expected " + describeType(match[2])
		} else {
			messages[i] = unknownKey.ReplaceAllString(message, `unknown key "$1"`)
		}
	}
	return errors.New(strings.Join(messages, "\n"))
}

func describeType(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"):
		return "a list"
	case goType == "time.Duration":
		return "a time such as 90s or 20m"
	case goType == "bool":
		return "true or false"
	case goType == "string" || goType == "config.Pattern":
		return "text"
	case strings.HasPrefix(goType, "int") || strings.HasPrefix(goType, "float"):
		return "a number, with no quotes or unit"
	}
	return "a map of keys"
}
