package ci

import (
	"bytes"
	"slices"

	"fleetdiff/diffing/report"
	"fleetdiff/reporters"
)

// Artifacts returns GitLab's report files, by the names that the job template knows.
func Artifacts(result *report.Report) (map[string][]byte, error) {
	var quality, plans bytes.Buffer
	err := reporters.GitLabCodeQuality(&quality, result)
	files := map[string][]byte{"gitlab-code-quality.json": quality.Bytes()}
	// Without plans, the widget's "0 to change" would be read as a verdict on the hosts.
	if err == nil && slices.ContainsFunc(result.Engines, func(traits report.Engine) bool { return traits.Plans }) {
		err = reporters.GitLabTerraform(&plans, result)
		files["gitlab-terraform.json"] = plans.Bytes()
	}
	return files, err
}
