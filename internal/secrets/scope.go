package secrets

import (
	"cmp"
	"strings"

	"fleetdiff/internal/value"
)

// A Scope is what the keys above a value say of it. The zero value says nothing.
// It travels between machines with a difference, so its fields are exported.
type Scope struct {
	// Secrecy applies to the value itself, and to the items of a list.
	Secrecy secrecy
	// Below applies to every key under it.
	Below secrecy
	// Label applies to the keys "value", "content" and the like, directly under it.
	Label secrecy
	// Program is the tool that a list of arguments is for, if its record names one that takes a password.
	Program string `json:",omitzero"`
	// File is the kind of file that the value, or the "content" directly under it, belongs to.
	File loginFile `json:",omitzero"`
}

// maxRecordKeys is how many keys a map may have and still be read as a name with its value.
const maxRecordKeys = 24

// Enter returns the scope of what the map parent, itself in scope outer, holds under key.
func (r *Rules) Enter(outer Scope, parent *value.Value, key string) Scope {
	k := r.key(key)
	if (k.isValue || key == "line") && parent.Is(value.Map) && len(parent.Keys) <= maxRecordKeys {
		outer = r.labelled(outer, parent)
	}
	inner := outer.enter(k)
	if key == "line" { // of a file, as file_line sets it
		inner.File = outer.File
	}
	if holdsArguments(key) {
		inner.Program = programOf(parent.Get("command"))
	}
	return inner
}

// labelled adds to the scope of a record what its entries say of its value.
func (r *Rules) labelled(scope Scope, record *value.Value) Scope {
	for name, entry := range record.Entries() {
		scope.Label = max(scope.Label, r.secrecyBy(name, entry))
		if entry.Is(value.String) && r.key(name).isLabel {
			scope.File = max(scope.File, r.key(entry.Text).file)
		}
	}
	if scope.File != otherFile && isLoginSetting(record, scope.File) {
		scope.Label = max(scope.Label, password)
	}
	return scope
}

// isLoginSetting reports whether a record sets one login of a file, as Puppet's ini_setting can.
func isLoginSetting(record *value.Value, file loginFile) bool {
	namesUser := record.Get("setting") != nil || record.Get("option") != nil
	return namesUser && (file == propertiesFile || record.Get("section").Str() == "users")
}

func holdsArguments(key string) bool { return key == "args" || key == "arguments" }

// secrecyBy returns what one entry of a record says of the record's value.
func (r *Rules) secrecyBy(name string, entry *value.Value) secrecy {
	switch k := r.key(name); {
	case k.isFlag && value.Equal(entry, value.True):
		return password
	case !k.isLabel || !entry.Is(value.String):
		return harmless
	case name == "type" || name == "kind": // it says where the value is kept, not what it is
		return min(r.key(entry.Text).secrecy, enclosed)
	}
	return r.key(entry.Text).secrecy
}

func (s Scope) enter(k *key) Scope {
	own := k.secrecy
	if own == shown {
		return Scope{Secrecy: shown}
	}
	if k.isValue && s.Label >= aboutSecret {
		own = max(own, s.Label)
	}
	inner := Scope{Secrecy: max(own, s.Below), Below: s.Below, Label: own, File: k.file}
	if k.isValue {
		inner.File = s.File
	}
	ownsPassword := k.isPart && s.Label >= password
	switch {
	case s.Below == enclosed && own <= aboutSecret && k.isReference:
		inner.Secrecy, inner.Below = likely, likely
	case s.Below == enclosed && own <= aboutSecret && k.isSetting && !ownsPassword:
		inner.Secrecy = likely
	case s.Below == aboutSecret && k.isName:
		inner.Secrecy = own
	}
	switch {
	case k.isResource: // its owner and mode are no secrets
	case own == configured:
		inner.Below = configured
	case own >= token:
		inner.Below = max(s.Below, enclosed)
	case own >= likely:
		inner.Below = max(s.Below, likely)
	case own >= aboutSecret:
		inner.Below = max(s.Below, aboutSecret)
	}
	return inner
}

// Or returns a scope that hides all that either does, for a place that two records label differently.
func (s Scope) Or(other Scope) Scope {
	return Scope{
		Secrecy: max(s.Secrecy, other.Secrecy), Below: max(s.Below, other.Below), Label: max(s.Label, other.Label),
		Program: cmp.Or(s.Program, other.Program), File: max(s.File, other.File),
	}
}

// Named returns the scope of an item that is called name.
func (r *Rules) Named(name string) Scope { return Scope{}.enter(r.key(name)) }

// Titled returns the scope of the parameters of a resource such as File[/etc/app/password] or local_file.db_password:
// its title says what its value or content is.
func (r *Rules) Titled(address string) Scope {
	title, found := titleOf(address)
	if !found {
		resource := address
		if key := strings.LastIndex(address, `["`); key >= 0 && strings.HasSuffix(address, `"]`) {
			resource = address[:key] // the key of an instance may have dots too
		}
		title = address[strings.LastIndexByte(resource, '.')+1:]
	}
	k := r.key(title)
	if k.secrecy >= maybeKey {
		return Scope{Label: k.secrecy, File: k.file}
	}
	return Scope{File: k.file}
}

// titleOf returns the title of Type[title], or of an exported @@Type[title].
func titleOf(address string) (string, bool) {
	address = strings.TrimPrefix(address, "@@")
	_, title, found := strings.Cut(address, "[")
	title, closed := strings.CutSuffix(title, "]")
	return title, found && closed && isUpper(address[0])
}

// minSecretDigits is the length from which a number is more likely a password than a timeout or a port.
const minSecretDigits = 6

// Hides reports whether v, which may be nil, is a secret just by being in this scope.
func (s Scope) Hides(v *value.Value) bool {
	if v == nil {
		return false
	}
	switch v.Kind {
	case value.String:
		return s.Secrecy.covers(v.Text)
	case value.Binary:
		return s.Secrecy >= maybeKey
	case value.Time:
		return s.Secrecy >= enclosed
	case value.Number:
		return s.Secrecy == configured || s.Secrecy >= enclosed && len(v.Text) > 1 ||
			s.Secrecy >= privateKey && len(v.Text) >= minSecretDigits
	}
	return false
}

// spreads reports whether the copies of text, which this scope hides, are to be hidden too.
// Hosts and user names are often kept beside passwords, and are in plain sight elsewhere.
func (s Scope) spreads(text string) bool {
	switch {
	case len(text) < MinCopyLength:
		return false
	case s.Secrecy != enclosed || looksGenerated(text):
		return true
	case isPlain(text): // three words may be a passphrase
		return strings.Count(text, "-")+strings.Count(text, " ") >= 2 && !strings.ContainsAny(text, "./")
	}
	return !location.MatchString(text) && !mailAddress.MatchString(text)
}
