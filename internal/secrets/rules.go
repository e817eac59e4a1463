package secrets

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"fleetdiff/internal/config"
)

// Rules are a run's settings and what it has worked out so far. They are safe for concurrent use.
type Rules struct {
	settings config.Secrets
	// keys caches key by hash. A key that collides overwrites the older one, so it needs no lock.
	keys [1 << 15]atomic.Pointer[key]
	// clean holds, in the same way, the hashes of texts in which a scan found nothing.
	clean [1 << 16]atomic.Uint64
	// scans holds the findings of the other texts, by scanID.
	scans sync.Map
}

// NewRules returns the rules for one run.
func NewRules(settings config.Secrets) *Rules { return &Rules{settings: settings} }

// A key is what a name says of the value that it is given.
type key struct {
	name    string
	secrecy secrecy
	// isResource marks the path of a file and Type[title], which tell of the content or value only.
	isResource bool
	// file is the kind of file that has this name.
	file loginFile
	// isLabel and isValue mark the halves of a record such as {name: DB_PASSWORD, value: …}.
	isLabel, isValue bool
	// isFlag marks "sensitive" and the like, by which a record says that its value is secret.
	isFlag bool
	// isName marks "user", "db_name" and the like.
	isName bool
	// isSetting marks "ttl", "password_file" and "name", which may stand among secrets without being one.
	isSetting bool
	// isPart marks those of them that may also own a secret, such as "backend".
	isPart bool
	// isReference marks "secretKeyRef" and "valueFrom", under which a secret is only named.
	isReference bool
	// isSetter marks "setenv" and the like, after which a name is given the next word. isProse marks "the" and "your".
	isSetter, isProse bool
}

// maxKeyLength is beyond any name; longer text is data.
const maxKeyLength = 256

var noKey = &key{}

func (r *Rules) key(name string) *key {
	if len(name) > maxKeyLength {
		return noKey
	}
	slot := &r.keys[xxh3.HashString(name)%uint64(len(r.keys))]
	if known := slot.Load(); known != nil && known.name == name {
		return known
	}
	words := keyWords(name)
	joined := strings.Join(words, "")
	k := &key{
		name:       strings.Clone(name),
		secrecy:    secrecyOf(name),
		isResource: isAbsolute(name),
		file:       loginFileNamed(name),
		isLabel:    labelKeys[joined],
		isValue:    valueKeys[joined],
		isFlag:     flagKeys[joined],

		isSetter: setterWords[joined] && name != "Set",
		isProse:  proseWords[joined],
	}
	if last := len(words) - 1; last >= 0 {
		k.isName = identityWords[words[last]] || words[last] == "database" || words[last] == "db"
		k.isSetting = settingWords[words[last]] || words[last] == "name"
		k.isPart = partWords[joined]
		k.isReference = words[last] == "ref" || joined == "valuefrom"
	}
	if title, found := titleOf(name); found {
		k.secrecy, k.file, k.isResource = r.key(title).secrecy, r.key(title).file, true
	}
	if r.settings.Keys.Match(name) {
		k.secrecy = configured
	} else if r.settings.Show.Match(name) {
		k.secrecy = shown
	}
	slot.Store(k)
	return k
}
