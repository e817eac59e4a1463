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
	// These are the bytes of encoding/json, which would indent them in a second pass.
	return json.MarshalEncode(jsontext.NewEncoder(w, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  ")), report)
}
