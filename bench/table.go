package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// A result is one line of the table.
type result struct {
	// work says what was done, and peer what fleetdiff is measured against.
	work, peer   string
	ours, theirs usage
	targets      []target
	// note says what else the reader must know, such as that the peer was sampled.
	note string
}

// A target is something that a result should meet.
type target struct {
	text string
	met  func(ours, theirs usage) bool
}

func lessCPU(factor float64) target {
	return target{fmt.Sprintf("%g× less CPU", factor), func(ours, theirs usage) bool {
		return ours.times(factor).CPU <= theirs.CPU
	}}
}

func faster(factor float64) target {
	return target{fmt.Sprintf("%g× faster", factor), func(ours, theirs usage) bool {
		return ours.times(factor).Wall <= theirs.Wall
	}}
}

func atMostTheTime(factor float64) target {
	return target{fmt.Sprintf("at most %g× the time", factor), func(ours, theirs usage) bool {
		return ours.Wall <= theirs.times(factor).Wall
	}}
}

func underMB(limit int64) target {
	return target{fmt.Sprintf("under %d MB", limit), func(ours, _ usage) bool { return ours.Peak < limit*1e6 }}
}

// fact is a target that the row has judged by itself.
func fact(text string, met bool) target { return target{text, func(_, _ usage) bool { return met }} }

func table(results []result) string {
	var out, notes strings.Builder
	out.WriteString("| Work | Against | CPU | Wall time | Peak memory | Target | Met |\n" +
		"|---|---|--:|--:|--:|---|---|\n")
	marks := map[string]int{}
	for _, r := range results {
		if r.note != "" {
			if marks[r.note] == 0 {
				marks[r.note] = len(marks) + 1
				fmt.Fprintf(&notes, "%d. %s\n", marks[r.note], r.note)
			}
			r.work += fmt.Sprintf(" (%d)", marks[r.note])
		}
		var texts []string
		met := ""
		for _, t := range r.targets {
			if texts = append(texts, t.text); !t.met(r.ours, r.theirs) {
				met = "**no**"
			} else if met == "" {
				met = "yes"
			}
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s | %s |\n", r.work, r.peer,
			cell(r.ours.CPU.Seconds(), r.theirs.CPU.Seconds(), "s"),
			cell(r.ours.Wall.Seconds(), r.theirs.Wall.Seconds(), "s"),
			cell(float64(r.ours.Peak)/1e6, float64(r.theirs.Peak)/1e6, "MB"), strings.Join(texts, "; "), met)
	}
	out.WriteString("\nEach cell gives the ratio, then fleetdiff's figure and the other's. " +
		"CPU and memory include child processes.\n")
	if notes.Len() > 0 {
		out.WriteString("\n" + notes.String())
	}
	return out.String()
}

func cell(ours, theirs float64, unit string) string {
	switch {
	case ours == 0:
		return ""
	case theirs == 0:
		return figure(ours) + " " + unit
	}
	ratio := figure(theirs/ours) + "× less"
	if ours > theirs {
		ratio = figure(ours/theirs) + "× more"
	}
	return fmt.Sprintf("%s (%s / %s %s)", ratio, figure(ours), figure(theirs), unit)
}

// figure keeps three significant digits.
func figure(number float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", number), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func machine(quick bool) string {
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		processor = string(match[1])
	}
	text := fmt.Sprintf("Measured on %s with %d cores of %s, and %s.",
		time.Now().Format(time.DateOnly), runtime.NumCPU(), processor, runtime.Version())
	if quick {
		text += " With -quick, the sizes are not those that the targets were set for."
	}
	return text
}
