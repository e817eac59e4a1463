// Package html writes a report as one self-contained web page.
package html

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
	"sync"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

//go:embed assets
var assets embed.FS

type pageAssets struct {
	template *template.Template
	// policy is what a meta tag can hold of the content security policy.
	policy string
}

var loadPageAssets = sync.OnceValue(func() pageAssets {
	style := joinPageFiles("page.css", "entries.css", "map.css")
	script := joinPageFiles("model.js", "search.js", "map.js", "views.js", "host.js", "navigation.js", "page.js")
	policy := "default-src 'none'; style-src " + hashSource(style) + "; script-src " + hashSource(script) +
		"; img-src data:; base-uri 'none'; form-action 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'"
	return pageAssets{policy: policy, template: template.Must(template.New("page.html").Funcs(template.FuncMap{
		"policy":    func() string { return policy },
		"style":     func() template.CSS { return template.CSS(style) }, //nolint:gosec // the program's own file
		"script":    func() template.JS { return template.JS(script) },  //nolint:gosec // the program's own file
		"parts":     sentenceParts,
		"printable": printableLines,
		"number":    words.Number,
		"count":     words.Count,
		"capital":   outline.Capitalised,
		"lower":     strings.ToLower,
		"join":      strings.Join,
		"odd":       func(n int) bool { return n%2 == 1 },
	}).ParseFS(assets, "assets/*.html"))}
})

// Write writes the report as one page that asks for nothing from outside. Its
// summary reads without JavaScript. #edit-ID and #host-NAME lead to its parts.
func Write(w io.Writer, report *report.Report) error {
	buffered := bufio.NewWriter(w)
	if err := loadPageAssets().template.Execute(buffered, newPage(report)); err != nil {
		return err
	}
	return buffered.Flush()
}

// Policy returns the Content-Security-Policy header for the pages that
// this release writes. It allows their own script and styles alone.
func Policy() string { return loadPageAssets().policy + "; frame-ancestors 'none'" }

func joinPageFiles(names ...string) string {
	var joined strings.Builder
	for _, name := range names {
		content, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // embedded when the program was built
		}
		joined.Write(content)
	}
	return joined.String()
}

func hashSource(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// sentenceParts cuts a sentence at its backticks, so that every other part is a name.
func sentenceParts(text string) []string {
	parts := strings.Split(printableLines(text), "`")
	if n := len(parts); n%2 == 0 { // the last backtick has no partner
		parts = append(parts[:n-2], parts[n-2]+"`"+parts[n-1])
	}
	return parts
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = words.Printable(line)
	}
	return strings.Join(lines, "\n")
}
