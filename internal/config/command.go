package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// TargetMark stands for the target's name in the arguments of Command.Show.
const TargetMark = "{target}"

// A Command is any tool that can print JSON or YAML about each of its targets.
type Command struct {
	// Name is what reports and ignore rules call this engine.
	Name string `yaml:"name"`
	// List prints the targets: one a line, a list of names, or a map with names as keys.
	List []string `yaml:"list"`
	// ListAt is the keys that lead to that list or map in the output.
	ListAt []string `yaml:"list_at"`
	// Show prints one target. Without it, the map that List prints holds each target's data.
	Show []string `yaml:"show"`
	// Dir is the working folder. The default is the root.
	Dir string `yaml:"dir"`
	// Env is added to the commands' environment.
	Env map[string]string `yaml:"env"`
	// Noun is what a target is called. The default is "host".
	Noun string `yaml:"noun"`
	// Timeout bounds each command.
	Timeout time.Duration `yaml:"timeout"`
}

var (
	commandName  = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
	commandNoun  = regexp.MustCompile(`^[a-z ]{0,30}$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func validateCommands(commands []Command) error {
	taken := []string{"reclass", "puppet", "terraform", "salt"}
	for _, command := range commands {
		if !commandName.MatchString(command.Name) || slices.Contains(taken, command.Name) {
			return fmt.Errorf("commands: the name %q must be a word in lower case that no other engine has",
				command.Name)
		}
		taken = append(taken, command.Name)
		if err := command.validate(); err != nil {
			return fmt.Errorf("commands: %s: %w", command.Name, err)
		}
	}
	return nil
}

func (c Command) validate() error {
	switch {
	case len(c.List) == 0:
		return errors.New("list must be a program and its arguments, such as [ls, hosts]")
	case len(c.Show) > 0 &&
		!slices.ContainsFunc(c.Show[1:], func(arg string) bool { return strings.Contains(arg, TargetMark) }):
		return fmt.Errorf("one of the arguments of show must hold %q", TargetMark)
	case len(c.Show) > 0 && strings.Contains(c.Show[0], TargetMark):
		return fmt.Errorf("the program of show must not hold %q", TargetMark)
	case !commandNoun.MatchString(c.Noun):
		return errors.New("noun must be a word in lower case")
	case c.Timeout < 0:
		return errors.New("timeout must not be negative")
	}
	for name := range c.Env {
		if !variableName.MatchString(name) {
			return fmt.Errorf("env: %q is not the name of a variable", name)
		}
	}
	return insideRepository("dir", c.Dir)
}
