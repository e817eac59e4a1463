package dump

import (
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// Keys returns the item whose leaves are the keys of a host.
func Keys(data *value.Value) engine.Item {
	return engine.Item{Address: "parameters", Role: engine.Keys, Value: data}
}

// Pillar is Keys with GPG blocks marked as secrets, so that a report says that one changed without printing it.
func Pillar(data *value.Value) engine.Item {
	return Keys(value.Rewrite(data, func(v *value.Value) *value.Value {
		if v.Kind == value.String && strings.Contains(v.Text, "-----BEGIN PGP MESSAGE-----") {
			return value.NewSensitive(v)
		}
		return v
	}))
}
