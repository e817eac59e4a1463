package forge

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"fleetdiff/internal/config"
)

// An ID names a merge request or a Gerrit change.
type ID struct {
	// Project is a path such as "ops/puppet".
	Project string
	Number  int
}

// An Event is a hint. With a Number, that change may differ. With a Branch
// (short name), that branch may have moved. With a Commit, the changes that
// have it as their head may differ. The zero Event says that events may have
// been lost, and makes the bot poll.
type Event struct {
	ID
	Branch, Commit string
}

// A Change is a merge request or a Gerrit change as it is now.
type Change struct {
	// ID has the project's present name, which need not be the one that was asked for.
	ID
	Open, Merged bool
	// Private is set if only some of the project's readers may see the change.
	Private bool
	// Name is how another project's change speaks of this one, and URL is its page.
	Name, URL string
	// Head is the newest commit, and Ref the full name to fetch it by from the target project.
	Head, Ref string
	// Source is what people call the head: a branch, or a patch set.
	Source string
	// Branch is the one of the project that holds Head, if there is one.
	Branch string
	// Target is the short name of the branch that the change merges into.
	Target string
	// MergeBase, if set, is an ancestor of Head. The forge will apply only what comes after it, as a rebase does.
	MergeBase string
	// Stacked is set if the change sits on others that are not merged.
	Stacked bool
	// Active is when somebody last did something on the change. It is set by a forge where each run costs a message.
	Active time.Time
	// Description may hold Hosts: and Depends-On: lines. The bot reads the commit messages itself.
	Description string
	// Author answers for the code of Head: on Gerrit, the patch set's uploader.
	Author User
	// Owners are further people who may not accept the change as its reviewers.
	Owners []User
	// Fork is set if the code comes from another project, and so is not trusted.
	Fork bool
	// AnyAuthor is set if the operator has named nobody as a Developer. Anyone's
	// code then runs unasked, as long as the sandbox grants it nothing.
	AnyAuthor bool
	// Paused, if set, is a sentence that says why the change runs only on command.
	Paused string
	// Notes are added to the report's own.
	Notes []string
	// FileURL links to a line, with {commit}, {path} and {line} to fill in.
	FileURL string
}

// A User is an account. Users are the same if their IDs are.
type User struct{ ID, Name string }

// Role is what a user may ask of the bot.
type Role int

// The roles, each of which includes those before it.
const (
	Outsider   Role = iota
	Developer       // whose code runs unasked, and who may rerun
	Maintainer      // who may accept
)

// A Comment is something that a person wrote on a change.
type Comment struct {
	// ID is unique in the change, and never changes.
	ID     string
	Author User
	// Text is what was typed, without the forge's own additions.
	Text string
	// Edited is set if Text may not be what Author wrote: a Maintainer can edit anybody's comment.
	Edited bool
	// Commit was the change's head when the comment was written; empty if that is not known.
	Commit string
}

// A Repository is where a project's commits come from.
type Repository struct {
	// Project is its present name, which need not be the one that was asked for.
	Project             string
	URL, User, Password string
	DefaultBranch       string
	// FileURL links to a line of any commit, with {commit}, {path} and {line} to fill in.
	FileURL string
	// Sites are the addresses below which people clone the forge's projects.
	Sites []string
	// Protected is set if only trusted people can write to the branch that was asked about.
	Protected bool
}

// GitEnv returns the variables that give git the credentials, for this URL
// alone. They keep the password off command lines and out of files.
func (r *Repository) GitEnv(caFile string) []string {
	credentials := base64.StdEncoding.EncodeToString([]byte(r.User + ":" + r.Password))
	settings := [][2]string{
		{"http." + r.URL + ".extraHeader", "Authorization: Basic " + credentials},
		{"http.followRedirects", "false"},
		{"credential.helper", ""},
		// A transfer that stalls is given up after 30 seconds.
		{"http.lowSpeedLimit", "1"},
		{"http.lowSpeedTime", "30"},
	}
	env := []string{"GIT_CONFIG_COUNT=" + strconv.Itoa(len(settings))}
	for i, setting := range settings {
		env = append(env, "GIT_CONFIG_KEY_"+strconv.Itoa(i)+"="+setting[0],
			"GIT_CONFIG_VALUE_"+strconv.Itoa(i)+"="+setting[1])
	}
	if caFile != "" {
		env = append(env, "GIT_SSL_CAINFO="+caFile)
	}
	return env
}

// Projects is the operator's allow-list of globs.
type Projects []string

// Allow reports whether the bot may work on a project.
func (p Projects) Allow(project string) bool { return config.MatchAny(p, project) }

// IsGlob reports whether an entry of the allow-list may stand for several projects.
func IsGlob(entry string) bool { return strings.ContainsAny(entry, `*?[{\`) }
