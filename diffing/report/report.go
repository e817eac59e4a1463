// Package report is the outcome of a run, as plain data with secrets already
// removed, so callers may store or publish it. A target that did not render or
// was not checked is reported as such, never as unchanged.
//
// Only package redact makes a Report, and it passes every string through the
// redactor. A field's redact tag says how: "name" for addresses, paths and
// hosts, "masked" for text whose secrets were hidden while it was still a
// value, "-" for what fleetdiff itself chose. With no tag, it is free text.
package report

// Version is the version of the report's JSON form.
const Version = 1

// A Report is the outcome of one run. The same input gives the same bytes.
//
// Its sentences mark names with `backticks`. Any of its strings may hold text
// from the repository, which a reporter must keep from acting as markup.
type Report struct {
	Version int     `json:"version"`
	Verdict Verdict `json:"verdict"`
	Change  Change  `json:"change,omitzero"`
	Engines Engines `json:"engines"`
	// Fleets are set if the change is to a library.
	Fleets       []Fleet      `json:"fleets,omitempty"`
	Dependencies []Dependency `json:"dependencies,omitempty"`
	// Targets lists every target, by engine and name.
	Targets []Target `json:"targets" redact:"name"`
	// Failures and Edits are each listed once, the worst first.
	Failures []Failure `json:"failures,omitempty"`
	Edits    []Edit    `json:"edits,omitempty"`
	// Effects are what the edits restart, run, stop or remove, the worst first.
	Effects []Effect `json:"effects,omitempty"`
	// Order is that in which to apply the planned targets that read each other's changed outputs.
	Order    []string  `json:"order,omitempty" redact:"name"`
	Warnings []Warning `json:"warnings,omitempty"`
	Notes    []Note    `json:"notes,omitempty"`
	// Files lists every file that the change edits, by path.
	Files []File `json:"files,omitempty"`
	// Errors say why the run, or a part of it, could not be done. They always block.
	Errors []string `json:"errors,omitempty"`
}

// A File is one that the change edits, adds or removes.
type File struct {
	Path  string    `json:"path" redact:"name"`
	State FileState `json:"state" redact:"-"`
}

// FileState says whether a run saw what a changed file does.
type FileState string

// The states of a file.
const (
	Read   FileState = "read"   // by some target, or by fleetdiff as its settings
	Inert  FileState = "inert"  // a document, test or CI file, or named by the setting
	Unread FileState = "unread" // its effect, if any, is not in the report
)

// Change names what was compared.
type Change struct {
	// Base and Head are commit ids; BaseName and HeadName are what people call them.
	Base     string `json:"base,omitempty" redact:"-"`
	Head     string `json:"head,omitempty" redact:"-"`
	BaseName string `json:"base_name,omitempty" redact:"name"`
	HeadName string `json:"head_name,omitempty" redact:"name"`
	// FileURL links to a line of the change, with {commit}, {path} and {line} to fill in.
	FileURL string `json:"file_url,omitempty" redact:"name"`
}

// A Verdict says whether the change may merge.
type Verdict struct {
	Pass bool `json:"pass"`
	// Reasons say what blocks. They stay when the block is lifted.
	Reasons  []string `json:"reasons"`
	Warnings []string `json:"warnings,omitempty"`
	// Fingerprint is the same for two reports whose blocking findings are the same.
	Fingerprint string `json:"fingerprint,omitempty" redact:"-"`
	// OnBranch is set in the report of a branch as it stands. Pass then says that nothing is pending.
	OnBranch bool `json:"on_branch,omitempty"`
	// AcceptedBy names who lifted the block; CommentOnly says that the settings did.
	AcceptedBy  string `json:"accepted_by,omitempty" redact:"name"`
	CommentOnly bool   `json:"comment_only,omitempty"`
}

// A Failure is one error, with every target that has it.
type Failure struct {
	Engine string `json:"engine" redact:"name"`
	// State is that of its targets: Broken, Failing, Unchecked or Fixed.
	State   State    `json:"state" redact:"-"`
	Targets []string `json:"targets" redact:"name"`
	Message string   `json:"message"`
	File    string   `json:"file,omitempty" redact:"name"`
	Line    int      `json:"line,omitempty"`
	// Key is the pillar key that has no value, if that is known.
	Key     string  `json:"key,omitempty" redact:"name"`
	PerHost bool    `json:"per_host,omitempty"`
	Causes  []Cause `json:"causes,omitempty"`
	// Reach is set if the targets differ in their causes.
	Reach Reach `json:"reach,omitempty"`
	// Through are the other targets whose exports or outputs bring the failure.
	Through []string `json:"through,omitempty" redact:"name"`
}

// A Warning is something wrong that breaks no target, with every target that has it. The verdict words it.
type Warning struct {
	Engine  string      `json:"engine" redact:"name"`
	Kind    WarningKind `json:"kind" redact:"-"`
	Targets []string    `json:"targets,omitempty" redact:"name"`
	Message string      `json:"message"`
	File    string      `json:"file,omitempty" redact:"name"`
	Line    int         `json:"line,omitempty"`
}

// WarningKind says where a warning comes from.
type WarningKind string

// The kinds of warning.
const (
	NewWarning WarningKind = "new"      // the tool gives it only with the change
	OldFault   WarningKind = "existing" // the fault is there without the change too
	Unparsable WarningKind = "syntax"   // the change leaves a file that no target reads unable to parse
)

// A Note is something the reader should know, about some targets or the whole run.
type Note struct {
	Text    string   `json:"text"`
	Targets []string `json:"targets,omitempty" redact:"name"`
	// Routine is set if every run repeats the note, since it comes from the target branch or the set-up.
	Routine bool `json:"routine,omitempty"`
}
