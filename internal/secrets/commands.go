package secrets

import (
	"slices"
	"strings"
)

const (
	// maxArguments is how many words after a tool's name are read as its own.
	maxArguments = 64
	// maxCommandWords is how many words of a line are held at once. A longer one is read in parts that overlap.
	maxCommandWords = 1 << 12
)

// readCommands splits text into commands and their words, as a shell would or as lists in JSON and YAML hold them.
func (s *scanner) readCommands(within span) {
	var words, piped []span
	finish := func(pipes bool) {
		s.readCommand(words, piped)
		if pipes && len(words) == 0 { // (echo …) | passwd
			return
		}
		piped = piped[:0]
		if pipes {
			piped = append(piped, words...)
		}
		words = words[:0]
	}
	lineWords := 0
	for i := within.start; i < within.end && s.spend(1); {
		switch c := s.text[i]; {
		case s.hasPrefix(i, "\\\n") || s.hasPrefix(i, "- "):
			i += 2
		case c == '\n':
			// A list has one word on each line.
			if lineWords != 1 || s.at(i-1) != ',' && !s.hasPrefix(s.skip(i+1, isBlank), "- ") {
				finish(false)
			}
			lineWords = 0
			i++
		case isOneOf(c, "|;&]})`"):
			finish(c == '|' || c == ')')
			i++
		case isBlank(c) || isOneOf(c, ",:[({"):
			i++
		default:
			word := span{i, s.endOfArgument(i, within.end)}
			if len(words) == maxCommandWords {
				s.readCommand(words, piped)
				words = append(words[:0], words[len(words)-2*maxArguments:]...)
			}
			words = append(words, word)
			lineWords++
			i = word.end
		}
	}
	finish(false)
}

// endOfArgument also reads the commands within quotes: sh -c "…".
func (s *scanner) endOfArgument(start, limit int) int {
	i := start
	for ; i < limit; i++ {
		c, next := s.text[i], s.at(i+1)
		endsHere := i+1 >= limit || isSpace(next)
		switch {
		case i > start && (isSpace(c) || isOneOf(c, ",;])`") && endsHere || s.hasPrefix(i, "\\\n")):
			return i
		case c == '(' && s.at(i-1) == '$', isOneOf(c, "=[") && s.startsProgram(i+1): // ExecStart=…, Exec[…
			return i + 1
		case !isQuote(c) || c == '\'' && isLetter(s.at(i-1)) && s.text[start] != '-':
			continue
		}
		inside, ok := s.quoted(i, false)
		if !ok || inside.end >= limit {
			continue
		}
		if s.spend(inside.end-inside.start) && strings.Contains(s.textOf(inside), " ") {
			s.readCommands(inside)
		}
		i = inside.end
		if isOneOf(s.at(i+1), ",:]})") {
			return i + 1
		}
	}
	return i
}

func (s *scanner) startsProgram(i int) bool {
	end := skip(s.text[:min(i+lookAhead, len(s.text))], i, func(c byte) bool { return isNamePart(c) || c == '/' })
	_, found := toolNamed(s.text[i:end])
	return found && s.at(end) == ' ' && !s.hasPrefix(max(i-len("user="), 0), "user=")
}

// unquote returns a word without the quotes around it.
func (s *scanner) unquote(word span) span {
	if word.end-word.start >= 2 && isQuote(s.text[word.start]) && s.text[word.end-1] == s.text[word.start] {
		return span{word.start + 1, word.end - 1}
	}
	return word
}

// takesName are options whose argument may be called like a tool: sudo -u mysql.
var takesName = wordSet("-u -g -o -user -group -name --user --name")

// readCommand judges the arguments of each known tool among words, which may be wrapped: sudo, ssh, a crontab's times.
func (s *scanner) readCommand(words, piped []span) {
	if len(words) == 0 || len(words) == 1 && len(piped) == 0 && s.at(words[0].start) != '-' {
		return
	}
	texts := make([]string, len(words))
	for i := range words {
		words[i] = s.unquote(words[i])
		texts[i] = s.textOf(words[i])
	}
	s.readAnyCommand(words, texts)
	for i, text := range texts {
		t, found := toolNamed(text)
		if !found || i > 0 && takesName[texts[i-1]] {
			continue
		}
		end := min(i+1+maxArguments, len(words))
		if !t.applies(texts[i+1:end]) || !s.spend(1) {
			continue
		}
		s.readOptions(t, words[i+1:end], texts[i+1:end])
		s.readOperands(t, words[i+1:end], texts[i+1:end])
		if t.input {
			s.readInput(words[i+1:end], piped)
			piped = nil
		}
	}
}

// userOptions name who logs in, and passwordOptions are what most programs that have one call the password.
var (
	userOptions     = wordSet("-u -U -l -n -D -xu /ru --user --username --auth-user")
	passwordOptions = wordSet("-p -P -w -ap -xp /rp")
)

// readAnyCommand knows what programs have in common, for one that is unknown or named elsewhere.
func (s *scanner) readAnyCommand(words []span, texts []string) {
	spaced := Scope{Secrecy: aboutSecret}
	if slices.ContainsFunc(texts, func(text string) bool { return userOptions[text] }) {
		spaced.Secrecy = likely
	}
	for i, text := range texts {
		hasNext := i+1 < len(texts)
		switch {
		case hasNext && passwordOptions[text] && !strings.ContainsAny(texts[i+1], "/:=${[\\"):
			s.judge(words[i+1], spaced)
		case strings.HasPrefix(text, "-p") && !strings.Contains(text, "="):
			s.judge(s.unquote(span{words[i].start + len("-p"), words[i].end}), Scope{Secrecy: likely})
		case hasNext && text == ">" && i <= 3 && texts[0] == "echo" && secrecyOfFile(texts[i+1]) >= suspect:
			s.readInput(nil, words[:i])
		}
	}
}

func (t tool) applies(arguments []string) bool {
	return t.needs == "" || slices.ContainsFunc(arguments, func(word string) bool {
		bundled := t.needs[0] == '-' && len(word) <= 6 && strings.HasPrefix(word, "-") &&
			strings.Contains(word, t.needs[1:])
		return word == t.needs || bundled
	})
}

// argumentOf returns what the first use of option is given, as the next word or joined to it.
func (s *scanner) argumentOf(option string, words []span, texts []string, spaced, joined bool) span {
	isLong := strings.HasPrefix(option, "--")
	for i, text := range texts {
		rest, found := strings.CutPrefix(text, option)
		if !found && spaced && joined && endsBundle(option, text) {
			rest, found = "", true
		}
		switch {
		case !found:
		case rest == "" && spaced && i+1 < len(words) && !strings.HasPrefix(texts[i+1], "-"):
			return words[i+1]
		case rest == "":
			return span{}
		case joined && (!isLong || rest[0] == '=') && text != "-password":
			return s.unquote(span{words[i].end - len(strings.TrimPrefix(rest, "=")), words[i].end})
		}
	}
	return span{}
}

// endsBundle reports whether word is several options of one letter, with option as the last: -sSu.
func endsBundle(option, word string) bool {
	const longest = len("-fsSLku")
	isBundle := len(word) <= longest && strings.HasPrefix(word, "-") && skip(word, 1, isLetter) == len(word)
	return isBundle && len(option) == 2 && strings.HasSuffix(word, option[1:])
}

func (s *scanner) readOptions(t tool, words []span, texts []string) {
	if t.wraps {
		own := slices.IndexFunc(texts, func(text string) bool { return !strings.HasPrefix(text, "-") }) + 1
		words, texts = words[:own], texts[:own]
	}
	for _, option := range slices.Concat(t.options, t.spaced, t.joined) {
		place := s.argumentOf(option, words, texts,
			!slices.Contains(t.joined, option), !slices.Contains(t.spaced, option))
		text := s.textOf(place)
		if isPorts := strings.Contains(text, ":") && smallNumbers.MatchString(text); !isPorts {
			s.judge(place, certain)
		}
	}
	for _, option := range t.logins {
		login := s.argumentOf(option, words, texts, true, true)
		if at := strings.IndexAny(s.textOf(login), ":%,"); at >= 0 {
			s.judge(s.unquote(span{login.start + at + 1, login.end}), certain)
		}
	}
}

func (s *scanner) readOperands(t tool, words []span, texts []string) {
	if t.after == nil {
		return
	}
	var operands []span
	for i, text := range texts {
		if strings.HasPrefix(text, ">") || strings.HasPrefix(text, "2>") {
			break
		}
		if !strings.HasPrefix(text, "-") {
			operands = append(operands, words[i])
		}
	}
	judge := func(i int) {
		if i >= 0 && i < len(operands) && !strings.Contains(strings.TrimRight(s.textOf(operands[i]), "="), "name=") {
			s.judge(operands[i], certain)
		}
	}
	if n := t.after[""]; n == lastWord {
		judge(len(operands) - 1)
	} else {
		judge(n - 1)
	}
	for i, operand := range operands {
		switch n := t.after[s.textOf(operand)]; {
		case n == 0 || operand.start == operand.end:
		case n == lastWord:
			judge(max(len(operands)-1, i+1))
		default:
			judge(i + n)
		}
	}
}

// readInput judges what `echo … |` or `<<< …` hands to a program.
func (s *scanner) readInput(arguments, piped []span) {
	var input []span
	is := func(texts ...string) func(span) bool {
		return func(word span) bool { return slices.Contains(texts, s.textOf(word)) }
	}
	if at := slices.IndexFunc(piped, is("echo", "printf", "/bin/echo", "/usr/bin/echo")); at >= 0 {
		input = piped[at+1:]
	} else if at := slices.IndexFunc(arguments, is("<<<")); at >= 0 {
		input = arguments[at+1:]
	}
	for _, word := range input {
		text := s.textOf(word)
		if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "%s") {
			continue
		}
		if user, _, found := strings.Cut(text, ":"); found && isPlain(user) {
			word.start += len(user) + 1
		}
		s.judge(s.unquote(word), certain)
	}
}
