package compare

import (
	"fmt"
	"runtime/debug"
	"strings"

	"fleetdiff/internal/value"
)

// These are about how many bytes each part of a difference takes by the time that it is in a report.
const (
	deltaSize = 1500
	valueSize = 70
	lineSize  = 60
	// PlaceSize is for each further target that has the difference.
	PlaceSize = 48
)

const textCopies = 4

// DefaultRoom returns how many bytes the differences of a run may take. Making the report needs as much again, and
// evaluations need room too, so it is a quarter of the program's memory limit.
func DefaultRoom() int {
	const least = 256 << 20
	return max(int(debug.SetMemoryLimit(-1)/4), least)
}

// TooLarge returns the error for a target that is left unchecked for lack of Room.
func (o *Options) TooLarge() error {
	return fmt.Errorf("the differences take more than the limit of %d MiB; "+
		"split the change, or give fleetdiff more memory", o.Room>>20)
}

// Size returns about how many bytes the difference takes.
func (d *Difference) Size() int {
	size := len(d.Address) + max(len(d.Deltas), 1)*deltaSize
	for _, delta := range d.Deltas {
		size += len(delta.Path) + sizeOf(delta.Before) + sizeOf(delta.After)
		size += textSize(delta.Before) + textSize(delta.After)
	}
	return size
}

// textSize is for v's strings, which are copied to be masked and quoted, or cut into the lines of a diff.
func textSize(v *value.Value) int {
	if v == nil {
		return 0
	}
	size := max(textCopies*len(v.Text), lineSize*strings.Count(v.Text, "\n"))
	for _, item := range v.Items {
		size += textSize(item)
	}
	return size
}

// sizeOf is for all of v but its strings.
func sizeOf(v *value.Value) int {
	if v == nil {
		return 0
	}
	size := valueSize
	for _, key := range v.Keys {
		size += len(key)
	}
	for _, item := range v.Items {
		size += sizeOf(item)
	}
	return size
}
