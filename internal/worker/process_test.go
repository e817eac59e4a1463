package worker

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheTailHoldsOnlyWholeLinesHoweverTheyArrive(t *testing.T) {
	messages := &tail{}
	fmt.Fprint(messages, strings.Repeat("x", tailSize)+" password: tu")
	fmt.Fprint(messages, "nafish\nout of memory\n")
	if got := messages.suffix(); got != ": out of memory" {
		t.Errorf("got %q", got)
	}
}
