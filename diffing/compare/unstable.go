package compare

import (
	"fmt"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
)

// maxSamples bounds the evaluations of each side. With as many, a random
// hexadecimal digit looks constant about once in a million times.
const maxSamples = 6

// A Resampler evaluates the two sides of a target again, past any cache.
type Resampler struct {
	Base, Head func() (*engine.Snapshot, error)
	// base and head hold the items of each further evaluation, by address.
	base, head []map[string]*value.Value
}

// sample returns what the nth further evaluation of a side has at a place.
func sample(taken *[]map[string]*value.Value, evaluate func() (*engine.Snapshot, error), n int,
	address string, keys []string) (*value.Value, error) {
	if n == len(*taken) {
		snapshot, err := evaluate()
		if err != nil {
			return nil, fmt.Errorf("evaluating it again, to tell random values from edits: %w", err)
		}
		items := make(map[string]*value.Value, len(snapshot.Items))
		for _, item := range snapshot.Items {
			items[item.Address] = item.Value
		}
		*taken = append(*taken, items)
	}
	return (*taken)[n][address].Get(keys...), nil
}

// setAsideUnstable moves aside what differs between two evaluations of one
// tree, and keeps any edit beside it. A place found stable once is taken to be
// so on other targets, which errs towards blaming the change.
func (c *Comparison) setAsideUnstable(again *Resampler, pairs []*itemPair) error {
	for _, pair := range pairs {
		var kept []Delta
		for _, d := range pair.deltas {
			place := Generalise(c.Target.Engine+"\x00"+pair.Address+"\x00"+strings.Join(d.Keys, "\x00"), c.Target.Name)
			if _, stable := c.stable.Load(place); stable || d.Action() != report.Update {
				kept = append(kept, d)
				continue
			}
			edited, stable, err := again.withoutNoise(pair.Address, d)
			if err != nil {
				return err
			}
			if stable {
				c.stable.Store(place, true)
			}
			edit, noise := d, d
			if edit.After, noise.Before = edited, edited; !value.Equal(edit.Before, edit.After) {
				kept = append(kept, edit)
			}
			if !value.Equal(noise.Before, noise.After) {
				pair.unstable = append(pair.unstable, noise)
			}
		}
		pair.deltas = kept
	}
	return nil
}

// withoutNoise returns a delta's new value with its unstable parts as they were
// before. It takes turns between the sides, so that a clock moves alike on both.
func (r *Resampler) withoutNoise(address string, d Delta) (edited *value.Value, stable bool, err error) {
	s := samples[*value.Value]{base: []*value.Value{d.Before}, head: []*value.Value{d.After}}
	for n := range maxSamples - 1 {
		base, err := sample(&r.base, r.Base, n, address, d.Keys)
		if err != nil {
			return nil, false, err
		}
		if n == 0 && value.Equal(base, d.Before) {
			return d.After, true, nil
		}
		head, err := sample(&r.head, r.Head, n, address, d.Keys)
		if err != nil {
			return nil, false, err
		}
		s.base, s.head = append(s.base, base), append(s.head, head)
		var filter noiseFilter
		if edited = filter.value(s); !filter.unsure {
			break
		}
	}
	return edited, false, nil
}
