package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"fleetdiff/internal/value"
)

var (
	unknownKey = regexp.MustCompile(`field (.*) not found in type \S+`)
	wrongType  = regexp.MustCompile("cannot unmarshal !!(\\w+)( `.*`)? into (\\S+)")
)

// decode fills out from YAML, and words the library's errors for people who know no Go.
func decode(data []byte, out any) error {
	if _, err := value.ParseYAML(data); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	err := decoder.Decode(out)
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		message := unknownKey.ReplaceAllString(strings.Join(typeErr.Errors, "\n"), `unknown key "$1"`)
		return errors.New(wrongType.ReplaceAllStringFunc(message, func(found string) string {
			return "expected " + describeType(wrongType.FindStringSubmatch(found)[3])
		}))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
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
		return "a number"
	}
	return "a map of keys"
}
