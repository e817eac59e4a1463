package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"fleetdiff/internal/words"
)

// A progressBar keeps to one line of a terminal.
type progressBar struct {
	out   io.Writer
	drawn time.Time
}

// newProgressBar returns a bar that shows only if out is a terminal.
func newProgressBar(out io.Writer) *progressBar {
	if !isTerminal(out) {
		out = io.Discard
	}
	return &progressBar{out: out}
}

func (p *progressBar) show(done, total int) {
	const width = 30
	if time.Since(p.drawn) < 100*time.Millisecond {
		return
	}
	p.drawn = time.Now()
	filled := done * width / total
	fmt.Fprintf(p.out, "\r%s%s %s of %s", strings.Repeat("█", filled), strings.Repeat("░", width-filled),
		words.Number(done), words.Number(total))
}

func (p *progressBar) clear() {
	if !p.drawn.IsZero() {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.drawn = time.Time{}
	}
}
