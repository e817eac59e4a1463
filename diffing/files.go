package diffing

import (
	"cmp"
	"fmt"
	"slices"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

func isSettings(name string) bool { return slices.Contains(config.FileNames, name) }

// account says of every changed file whether it was read. A file that is also
// reached through symlinks is listed once, and is read if it is under any name.
func (s *Session) account(isRead func(path string) bool) (files []report.File) {
	readAs := map[string]bool{}
	for _, file := range s.change.Files {
		if isRead(file.Path) || isSettings(file.Path) {
			readAs[s.ownPath(file)] = true
		}
	}
	for _, file := range s.change.Files {
		state := report.Unread
		switch {
		case s.ownPath(file) != file.Path && !isSettings(file.Path):
			continue
		case readAs[s.ownPath(file)]:
			state = report.Read
		case s.isInert(file.Path):
			state = report.Inert
		}
		files = append(files, report.File{Path: file.Path, State: state})
	}
	return files
}

// ownPath returns where the edit to a file really is: behind the symlink, unless only the link changes.
func (s *Session) ownPath(file git.Change) string {
	behind := cmp.Or(file.After.Real, file.Before.Real)
	if _, changed := s.change.File(behind); changed {
		return behind
	}
	return file.Path
}

// checkOtherFiles looks at the changes that no engine can judge.
func (s *Session) checkOtherFiles(selection *Selection) {
	s.tellMissing(selection)
	for _, change := range s.change.Files {
		switch {
		case isSettings(change.Path):
			if _, err := config.Load(s.job.Head); err != nil {
				selection.Errors = append(selection.Errors, "The new settings are not valid: "+err.Error())
			}
		case change.After.Mode == git.Symlink:
			selection.Notes = append(selection.Notes, fmt.Sprintf(
				"The symlink `%s` leads to no file of the repository, and was not followed.", change.Path))
		}
	}
}
