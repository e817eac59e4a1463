package markdown

import (
	"cmp"
	"html"
	"regexp"
	"strings"

	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

func longestBacktickRun(text string) int {
	longest, run := 0, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// codeSpan returns text as inline code that nothing in text can end.
func codeSpan(text string) string {
	text = words.Printable(text)
	ticks := strings.Repeat("`", longestBacktickRun(text)+1)
	if len(ticks) > 1 || strings.TrimSpace(text) != text || text == "" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// fence returns lines as a code block that nothing in them can end. No line
// starts with a slash, which old GitLab would run even inside a block.
func fence(language string, lines []string) string {
	var body strings.Builder
	for _, text := range lines {
		if strings.HasPrefix(text, "/") {
			body.WriteByte(' ')
		}
		body.WriteString(words.Printable(text) + "\n")
	}
	ticks := strings.Repeat("`", max(3, longestBacktickRun(body.String())+1))
	return ticks + language + "\n" + body.String() + ticks + "\n"
}

func diffFence(lines []outline.Line) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.String()
	}
	return fence("diff", texts)
}

var (
	// plainWord is a word that no forge takes for markup, a mention, a reference or a link.
	plainWord  = regexp.MustCompile(`^[("']*(\pL[\pL\d']*(-[\pL\d]+)*|\d[\d.,–]*(%|\pL{1,2})?|·)?[)"',.:;?]*$`)
	commitLike = regexp.MustCompile(`[0-9a-fA-F]{7}|[A-Z]-\d`)
)

// A piece of a sentence is prose or code.
type piece struct {
	text string
	code bool
}

// pieces cuts a sentence into prose and code. Whatever is in backticks is code,
// and so is any word that is not plainly a word, wherever it came from.
func pieces(sentence string) []piece {
	var all []piece
	add := func(text string, code bool) {
		if last := len(all) - 1; last >= 0 && all[last].code == code {
			all[last].text += text
		} else if text != "" {
			all = append(all, piece{text, code})
		}
	}
	parts := strings.Split(strings.Join(strings.Fields(sentence), " "), "`")
	for i, part := range parts {
		if i%2 == 1 && i < len(parts)-1 {
			add(cmp.Or(part, "``"), true)
			continue
		}
		if i%2 == 1 {
			add("`", true)
		}
		for n, word := range strings.Split(part, " ") {
			if n > 0 {
				add(" ", false)
			}
			add(word, !plainWord.MatchString(word) || commitLike.MatchString(word))
		}
	}
	return all
}

// sentence returns a report's sentence as Markdown on one line.
func sentence(text string) string {
	var out strings.Builder
	for _, p := range pieces(outline.Clip(text, outline.MaxSentence)) {
		if p.code {
			p.text = codeSpan(p.text)
		}
		out.WriteString(p.text)
	}
	return out.String()
}

// htmlSentence is sentence for places where Markdown is not read, such as <summary>.
func htmlSentence(text string) string {
	var out strings.Builder
	for _, p := range pieces(outline.Clip(text, outline.MaxSentence)) {
		p.text = html.EscapeString(words.Printable(p.text))
		if p.code {
			p.text = "<code>" + p.text + "</code>"
		}
		out.WriteString(p.text)
	}
	return out.String()
}

var linkEscaper = strings.NewReplacer(
	"(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E", "`", "%60", `\`, "%5C",
)

func isLinkable(address string) bool {
	return outline.IsWebURL(address) && words.Printable(address) == address && len(address) <= outline.MaxSentence
}

// link returns Markdown text as a link, or as it is if there is no web address.
func link(text, address string) string {
	if !isLinkable(address) {
		return text
	}
	return "[" + text + "](" + linkEscaper.Replace(address) + ")"
}

// htmlLink is link for places where Markdown is not read.
func htmlLink(text, address string) string {
	if !isLinkable(address) {
		return text
	}
	return `<a href="` + html.EscapeString(linkEscaper.Replace(address)) + `">` + text + "</a>"
}
