package reclass_test

import (
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/reclass"
	"fleetdiff/diffing/report"
)

// FuzzFiles drives the readers of options, class mappings and classes.
func FuzzFiles(f *testing.F) {
	f.Add(`class_mappings: ['/^(?P<x>n)(?!x)/ a \\g<x>', '"[!a]*" a']`,
		"applications: [a, b, ~a]\nparameters: {x: &a [1], y: *a}")
	f.Add("ignore_class_notfound: true\nignore_class_notfound_regexp: ['b(?=c)']",
		"classes: [bc, .a]\nexports: {~x: 1}")
	f.Fuzz(func(t *testing.T, settings, class string) {
		base := folder(t, inventory("parameters: {x: 1}", ""))
		head := folder(t, inventory(class, "parameters: {new: 1}", options, settings))
		result, err := diffing.Run(t.Context(), &diffing.Job{Base: base, Head: head, Jobs: 1}, reclass.Find)
		if err == nil && (len(inState(result, report.Unchanged)) > 0 || len(inState(result, report.Unchecked)) > 0) {
			t.Errorf("a node that gains a key is neither changed nor broken: %+v, %+v", result.Targets, result.Failures)
		}
	})
}
