package reporters

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"fleetdiff/diffing/report"
)

// JSON writes the report in the form that other programs, and `fleetdiff report`, read.
func JSON(w io.Writer, report *report.Report) error {
	return writeJSON(w, report, jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
}

// writeJSON writes one value and a newline. The version 1 options sort maps and replace invalid UTF-8.
func writeJSON(w io.Writer, value any, options ...json.Options) error {
	encoder := jsontext.NewEncoder(w, jsonv1.DefaultOptionsV1(), json.JoinOptions(options...))
	return json.MarshalEncode(encoder, value)
}
