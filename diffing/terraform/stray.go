package terraform

import (
	"errors"
	"path"
	"regexp"

	"fleetdiff/internal/config"
)

var (
	variableFile = regexp.MustCompile(`\.tfvars(\.json)?$`)
	sampleFile   = regexp.MustCompile(`(?i)(^|[/._-])(examples?|samples?|tests?|testdata|fixtures)[/._-]`)
	errStrayFile = errors.New("no root is planned with this variable file, so its effect is unknown; " +
		"list it under `terraform.roots` in `" + config.FileName + "`, or under `terraform.exclude`")
)

// addStrayVariableFiles keeps an edit to a file that people pass with -var-file from counting as no change.
func (e *Engine) addStrayVariableFiles() error {
	stray := map[string]bool{}
	for _, change := range e.changes {
		if name := change.Path; change.After.ID != "" && variableFile.MatchString(name) && !sampleFile.MatchString(name) && !excluded(e.settings, name) {
			stray[name] = true
		}
	}
	for _, r := range e.roots {
		if len(stray) == 0 || len(e.settings.Roots) > 0 {
			return nil
		}
		edited, _, err := e.editedInputs(r)
		if err != nil {
			return err
		}
		for _, name := range edited {
			delete(stray, name)
		}
	}
	for name := range stray {
		e.roots[name] = &root{name: name, dir: path.Dir(name), inBase: true, inHead: true, obstacle: errStrayFile}
	}
	return nil
}
