package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"fleetdiff/internal/testkit/testenv"
)

// manual returns the text of each page by its path.
func manual(t *testing.T) map[string]string {
	root, pages := os.DirFS(testenv.Root()), map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		names, _ := fs.Glob(root, pattern)
		for _, name := range names {
			text, err := fs.ReadFile(root, name)
			if err != nil {
				t.Fatal(err)
			}
			pages[name] = string(text)
		}
	}
	return pages
}

// anchors spells a page's headings as forges do in links.
func anchors(page string) (found []string) {
	dropped := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		found = append(found, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return found
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, link := manual(t), regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]*))?\)`)
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target, anchor := name, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			_, err := fs.Stat(os.DirFS(testenv.Root()), target)
			if err != nil || anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s: nothing is at %s", name, match[0])
			}
		}
		if name != "README.md" && !strings.Contains(pages["README.md"], "]("+name+")") {
			t.Errorf("the README does not lead to %s", name)
		}
	}
}

func TestTheManualNamesEveryCommandAndFlag(t *testing.T) {
	pages, all := manual(t), ""
	for _, page := range pages {
		all += page
	}
	for _, command := range newRootCommand().Commands() {
		if !regexp.MustCompile("`" + command.Name() + `\b`).MatchString(pages["docs/cli.md"]) {
			t.Errorf("docs/cli.md lacks the command %s", command.Name())
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(all, "--"+flag.Name) {
				t.Errorf("no page has %s --%s", command.Name(), flag.Name)
			}
		})
	}
}
