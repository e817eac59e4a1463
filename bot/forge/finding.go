package forge

import "fmt"

// Health grades a finding.
type Health int

// The grades.
const (
	Good Health = iota
	// Doubtful works, but less well than it could, or could not be tested.
	Doubtful
	// Bad keeps the bot from working, or the gate from holding.
	Bad
)

// A Finding is one result of "fleetdiff check".
type Finding struct {
	Health Health
	Text   string
	// Mend says what to do, and may have several lines.
	Mend string
	// Gate is set if the finding bears on whether a failed run blocks a merge.
	Gate bool
}

// Found returns a finding with formatted text.
func Found(health Health, format string, args ...any) Finding {
	return Finding{Health: health, Text: fmt.Sprintf(format, args...)}
}

// Mended returns the finding with what to do about it.
func (f Finding) Mended(format string, args ...any) Finding {
	f.Mend = fmt.Sprintf(format, args...)
	return f
}

// OfGate returns the finding marked as bearing on the gate.
func (f Finding) OfGate() Finding {
	f.Gate = true
	return f
}

// OlderThan reports whether a version such as "17.5.2-ee" comes before a release. One that cannot be read does not.
func OlderThan(version string, major, minor int) bool {
	var hasMajor, hasMinor int
	_, err := fmt.Sscanf(version, "%d.%d", &hasMajor, &hasMinor)
	return err == nil && (hasMajor < major || hasMajor == major && hasMinor < minor)
}
