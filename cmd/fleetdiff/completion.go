package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fleetdiff/diffing"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/words"
)

// addCompletions completes flags and arguments by what their help calls them:
// a `revision`, a `folder`, a HOST and so on.
func addCompletions(root *cobra.Command) {
	byValue := map[string]cobra.CompletionFunc{
		"revision":  completeRevisions,
		"selectors": completeHosts,
		"folder":    cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"int":       cobra.NoFileCompletions,
	}
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			name, _ := pflag.UnquoteUsage(flag)
			complete := byValue[name]
			if _, isFormat := flag.Value.(*formatFlag); isFormat {
				complete = cobra.FixedCompletions(slices.Sorted(maps.Keys(formats)), cobra.ShellCompDirectiveNoFileComp)
			}
			if complete != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // fails only if the command has its own
			}
		})
		switch {
		case cmd.Use == cmd.Name():
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		case strings.Contains(cmd.Use, "HOST"):
			cmd.ValidArgsFunction = func(
				cmd *cobra.Command, args []string, typed string,
			) ([]string, cobra.ShellCompDirective) {
				if len(args) > 0 && !strings.Contains(cmd.Use, "HOST...") {
					return nil, cobra.ShellCompDirectiveNoFileComp
				}
				return completeHosts(cmd, args, typed)
			}
		}
	}
}

func repoFolder(cmd *cobra.Command) string {
	if flag := cmd.Flag("repo"); flag != nil {
		return flag.Value.String()
	}
	return "."
}

func completeRevisions(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	refs, err := git.Run(cmd.Context(), repoFolder(cmd), nil,
		"for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return startingWith(typed, append(strings.Fields(refs), "HEAD")), cobra.ShellCompDirectiveNoFileComp
}

// completeHosts offers the working tree's targets for the last name of a list.
func completeHosts(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Second)
	defer cancel()
	tree, err := git.Folder(topFolder(ctx, repoFolder(cmd)))
	var settings *config.Repo
	if err == nil {
		settings, err = config.Load(tree)
	}
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	found, _ := diffing.SurveyTree(ctx, tree, *settings, engines...)
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	var names []string
	for _, own := range found {
		for _, name := range own.Targets {
			if words.Printable(name) == name {
				names = append(names, earlier+name)
			}
		}
	}
	return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
}

func startingWith(typed string, names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !strings.HasPrefix(name, typed) })
}
