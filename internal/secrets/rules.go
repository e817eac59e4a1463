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
	// recent caches secrecyOf by hash. A key that collides overwrites the older one, so it needs no lock.
	recent [1 << 15]atomic.Pointer[keySecrecy]
	shapes sync.Map // hash of a text to the secrets in it
}

type keySecrecy struct {
	key     string
	secrecy secrecy
}

// NewRules returns the rules for one run.
func NewRules(settings config.Secrets) *Rules { return &Rules{settings: settings} }

func (r *Rules) secrecyOf(key string) secrecy {
	slot := &r.recent[xxh3.HashString(key)%uint64(len(r.recent))]
	if known := slot.Load(); known != nil && known.key == key {
		return known.secrecy
	}
	result := secrecyOf(key)
	if r.settings.Keys.Match(key) {
		result = collection
	} else if r.settings.Show.Match(key) {
		result = describes
	}
	slot.Store(&keySecrecy{strings.Clone(key), result})
	return result
}

func (r *Rules) shapesIn(text string) []string {
	if len(text) < minShapeLength || isProse(text) && !strings.ContainsAny(text, " :") {
		return nil
	}
	hash := xxh3.HashString128(text)
	if known, ok := r.shapes.Load(hash); ok {
		return known.([]string)
	}
	found := r.findShapes(text)
	for i := range found {
		found[i] = strings.Clone(found[i])
	}
	r.shapes.Store(hash, found)
	return found
}
