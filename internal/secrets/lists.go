package secrets

import (
	"slices"
	"strings"

	"fleetdiff/internal/value"
)

// secretsInList returns, by index, the secrets that the items of a list have through their neighbours:
// [mysqldump, --password, …] or [DB_PASSWORD, …].
func (r *Redactor) secretsInList(items []*value.Value, scope Scope) map[int][]finding {
	if len(items) < 2 && scope.Program == "" {
		return nil
	}
	if len(items) == 2 && items[0].Is(value.String) && items[1].Is(value.String) {
		text := items[1].Text
		isLabel := r.key(items[0].Text).secrecy >= token && skip(items[0].Text, 0, isNamePart) == len(items[0].Text)
		if isLabel && likely.covers(text) && r.key(text).secrecy < aboutSecret {
			return map[int][]finding{1: {{span{0, len(text)}, text}}}
		}
	}
	if len(items) == 0 || scope.Program == "" && !isCommand(items) {
		return nil
	}
	line, starts := commandLine(scope.Program, items)
	found := map[int][]finding{}
	for _, f := range r.scan(r.ctx, line, byStructure) {
		i, exact := slices.BinarySearch(starts, f.start)
		if !exact {
			i = max(i-1, 0)
		}
		within := span{max(f.start-starts[i], 0), min(f.end-starts[i], len(items[i].Text))}
		if within.start < within.end {
			found[i] = append(found[i], finding{within, f.secret})
		}
	}
	return found
}

// programOf returns the known tool that a command, which may be nil or a list of one word, runs.
func programOf(command *value.Value) string {
	if len(command.Elements()) == 1 {
		command = command.Items[0]
	}
	if _, known := toolNamed(command.Str()); !known {
		return ""
	}
	return command.Text
}

func isCommand(items []*value.Value) bool {
	if first := items[0].Text; first != "" {
		if t, found := toolNamed(first); found && t.after != nil {
			return true
		}
	}
	return slices.ContainsFunc(items, func(item *value.Value) bool {
		return item.Kind == value.String && strings.HasPrefix(item.Text, "-") && !strings.Contains(item.Text, "\n")
	})
}

// commandLine joins items as a shell would need them, and returns where the text of each starts.
func commandLine(program string, items []*value.Value) (string, []int) {
	var line strings.Builder
	line.WriteString(program + " ")
	starts := make([]int, len(items))
	for i, item := range items {
		quote := ""
		if strings.ContainsAny(item.Text, " ;&|,()[]{}'") && !strings.HasPrefix(item.Text, "--") {
			quote = `"`
		}
		if strings.Contains(item.Text, `"`) && !strings.Contains(item.Text, "'") {
			quote = "'"
		}
		starts[i] = line.Len() + len(quote)
		line.WriteString(quote + item.Text + quote + " ")
	}
	return line.String(), starts
}
