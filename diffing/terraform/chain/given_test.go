package chain

import (
	"context"
	"testing"

	"fleetdiff/diffing/engine"
)

func TestTwoRootsWithOneAddressAreNotGuessedBetween(t *testing.T) {
	offer := func(target, size string) Export {
		return Export{Target: target, State: "/s3/states/net",
			Outputs: map[string]Output{"size": {Value: []byte(size)}}}
	}
	for size, refused := range map[string]bool{"1": false, "2": true} {
		ask := func(context.Context, string) (engine.Answer, error) {
			return engine.Answer{Data: Encode([]Export{offer("eu", "1"), offer("us", size)})}, nil
		}
		if _, err := NewGiven(nil).Ask(t.Context(), ask, Question{}); (err != nil) != refused {
			t.Errorf("with the sizes 1 and %s, the error is %v", size, err)
		}
	}
}
