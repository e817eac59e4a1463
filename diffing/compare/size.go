package compare

import (
	"fmt"
	"runtime/debug"

	"fleetdiff/internal/value"
)

// These are about how many bytes each part of a difference takes by the time that it is in a report.
const (
	deltaSize = 1500
	valueSize = 70
	// PlaceSize is for each further target that has the difference.
	PlaceSize = 48
)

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
	}
	return size
}

func sizeOf(v *value.Value) int {
	if v == nil {
		return 0
	}
	size := valueSize + len(v.Text)
	for _, key := range v.Keys {
		size += len(key)
	}
	for _, item := range v.Items {
		size += sizeOf(item)
	}
	return size
}
