package report

import "strings"

// Action is what happens to an item.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Move    Action = "move"
	Import  Action = "import"
	Forget  Action = "forget"
)

// Attribution says whose doing an edit is.
type Attribution string

// The attributions of an edit. The first three are the change's doing.
const (
	Caused   Attribution = "caused"
	Altered  Attribution = "altered"  // planned on both sides, but differently
	Resolved Attribution = "resolved" // planned only on the base
	Pending  Attribution = "pending"  // planned alike on both sides
	Drift    Attribution = "drift"    // changed outside the tool
	Unstable Attribution = "unstable" // differs between two evaluations of the base
	Distinct Attribution = "distinct" // sets an added host apart from its neighbour
)

// ByChange reports whether the change is to blame.
func (s Attribution) ByChange() bool { return s == Caused || s == Altered || s == Resolved }

// In an edit or failure that is PerHost, these stand for each target's own
// name, and for that name up to its first dot.
const (
	HostMark      = "‹host›"
	ShortHostMark = "‹shortname›"
)

// An Edit is one difference, with every target that has it.
type Edit struct {
	// ID comes from the redacted content, so it stays the same from run to run.
	ID          string      `json:"id" redact:"-"`
	Engine      string      `json:"engine" redact:"name"`
	Action      Action      `json:"action" redact:"-"`
	Attribution Attribution `json:"standing" redact:"-"`
	// Address is a resource or a key path; with Resources, the first of them.
	Address string   `json:"address" redact:"name"`
	Targets []string `json:"targets" redact:"name"`
	// Resources lists every planned resource with this edit. Other engines leave it empty.
	Resources []Location `json:"resources,omitempty"`
	Fields    []Field    `json:"fields,omitempty"`
	PerHost   bool       `json:"per_host,omitempty"`
	// Neighbour is the host whose values are the "before" of a Distinct edit.
	Neighbour string `json:"neighbour,omitempty" redact:"name"`
	// PassThrough is set for an item that only passes values on.
	PassThrough bool `json:"carrier,omitempty"`
	// Destroys is set if applying deletes or replaces a real object. For an
	// edit that is ByChange, it is set only if the base would not have done so.
	Destroys bool `json:"destroys,omitempty"`
	// Cosmetic, if set, says why the edit probably has no effect.
	Cosmetic string   `json:"cosmetic,omitempty"`
	Hints    []string `json:"hints,omitempty"`
	Causes   []Cause  `json:"causes,omitempty"`
	// Reach is set if the targets differ in their causes.
	Reach Reach `json:"reach,omitempty"`
	// Since is the day on which the bot first found the edit pending on a default branch.
	Since string `json:"since,omitempty" redact:"name"`
	// Leaves is how many changed keys the edit counts for on each target, if that is more than one.
	Leaves int `json:"leaves,omitempty"`
	// Through are the other targets whose exports or outputs bring the edit. Causes then has the lines that reach them.
	Through []string `json:"through,omitempty" redact:"name"`
}

// A Location is one resource of one target.
type Location struct {
	Target  string `json:"target" redact:"name"`
	Address string `json:"address" redact:"name"`
	// MovedFrom is the address that the resource has until the plan is applied, if that is another.
	MovedFrom string `json:"moved_from,omitempty" redact:"name"`
}

// A Field is one part of an item that differs.
type Field struct {
	// Path leads from the item to the part; it is empty for the item itself.
	Path string `json:"path,omitempty" redact:"name"`
	// Diff lines start with "-", "+", " " for context, or "@" for a gap or remark.
	Diff []Line `json:"diff"`
	// Summary is "old -> new", where both are short.
	Summary string `json:"summary,omitempty" redact:"masked"`
	// Forces is set if this difference is why a resource is replaced.
	Forces bool `json:"forces,omitempty"`
	// ContextVaries is set if unchanged lines were left out because targets differ in them.
	ContextVaries bool `json:"context_varies,omitempty"`
	// Whole has the lines that Diff shortens, as far as the report has room for them.
	Whole []WholeLine `json:"whole,omitempty"`
}

// A WholeLine is the text of a line of a diff before it was shortened.
type WholeLine struct {
	// Index counts in the field's Diff, from 0.
	Index int    `json:"index"`
	Text  string `json:"text" redact:"masked"`
}

// Locations returns where an edit applies, with each host's own name in the address.
func (e Edit) Locations() []Location {
	if len(e.Resources) > 0 {
		return e.Resources
	}
	locations := make([]Location, len(e.Targets))
	for i, target := range e.Targets {
		locations[i] = Location{Target: target, Address: e.Address}
		if e.PerHost {
			host := HostOf(target)
			short, _, _ := strings.Cut(host, ".")
			locations[i].Address = strings.NewReplacer(HostMark, host, ShortHostMark, short).Replace(e.Address)
		}
	}
	return locations
}
