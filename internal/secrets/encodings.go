package secrets

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"html"
	"io"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxEncodings is how many encodings are undone, one within another.
	maxEncodings = 3
	// maxInflation is how many times its size compressed data may grow.
	maxInflation = 50
	// minBase64Length is that of MinCopyLength bytes in base64.
	minBase64Length = 11
	// minWrappedLength is below the widths at which programs wrap base64: 60, 64 and 76.
	minWrappedLength = 60
)

// An encodedPart is a part of a text, and what it decodes to.
type encodedPart struct {
	span
	decoded string
	// offsets holds where each decoded byte came from, and then the end. Base64 has none: it is hidden whole.
	offsets []int32
	// cost is how many of maxEncodings the part uses up.
	cost int
	// tooLarge is set for compressed data that was not read to its end.
	tooLarge bool
}

// source returns the place in the text of a span of the decoded part.
func (p *encodedPart) source(s span) span {
	if p.offsets == nil {
		return p.span
	}
	return span{p.start + int(p.offsets[s.start]), p.start + int(p.offsets[s.end])}
}

// What encodedParts makes of base64 and hex.
type decoding bool

const (
	// onlyText yields what decodes to text.
	onlyText decoding = false
	// anyBytes also yields other bytes, and tries each alignment: a copy may start anywhere.
	anyBytes decoding = true
)

// An escaping writes single characters as sequences that start with its mark.
type escaping struct {
	mark byte
	// borders cannot stand unescaped within one escaped value.
	borders string
	// decode returns what the sequence at the start of text stands for, and its length, or 0 if it is none.
	decode func(text string) (string, int)
}

var escapings = []escaping{
	{'\\', `"`, decodeBackslash},
	{'%', " \t\r\n\"<>&", decodePercent},
	{'&', `"<>`, decodeEntity},
}

// encodedParts yields the parts of text that are escaped, or in base64 or hex.
func encodedParts(text string, how decoding) iter.Seq[*encodedPart] {
	return func(yield func(*encodedPart) bool) {
		for _, e := range escapings {
			if strings.IndexByte(text, e.mark) >= 0 && !e.parts(text, yield) {
				return
			}
		}
		for i := 0; i+minBase64Length <= len(text); i++ {
			end := endOfBase64(text, i)
			if end-i >= minBase64Length && !yieldBase64(text, span{i, end}, how, yield) {
				return
			}
			i = end
		}
	}
}

func (e escaping) parts(text string, yield func(*encodedPart) bool) bool {
	start, escaped := 0, false
	for i := 0; i <= len(text); i++ {
		if i < len(text) && text[i] == e.mark {
			if _, length := e.decode(text[i:]); length > 0 {
				escaped = true
				i += length - 1
			}
		} else if i == len(text) || isOneOf(text[i], e.borders) {
			if escaped && !yield(e.unescape(text, span{start, i})) {
				return false
			}
			start, escaped = i+1, false
		}
	}
	return true
}

func (e escaping) unescape(text string, s span) *encodedPart {
	raw := text[s.start:s.end]
	decoded := make([]byte, 0, len(raw))
	offsets := make([]int32, 0, len(raw)+1)
	for i := 0; i < len(raw); {
		piece, length := "", 0
		if raw[i] == e.mark {
			piece, length = e.decode(raw[i:])
		}
		if length == 0 {
			piece, length = raw[i:i+1], 1
		}
		decoded = append(decoded, piece...)
		for range len(piece) {
			offsets = append(offsets, int32(i))
		}
		i += length
	}
	return &encodedPart{span: s, decoded: string(decoded), offsets: append(offsets, int32(len(raw))), cost: 1}
}

// decodeBackslash reads the escapes of JSON, Python, Ruby and shells.
func decodeBackslash(text string) (string, int) {
	if next := byteAt(text, 1); next > ' ' && next < utf8.RuneSelf && !isAlphanumeric(next) || next == ' ' {
		return text[1:2], 2
	}
	if len(text) >= 12 && text[1] == 'u' && text[6:8] == `\u` {
		high, _ := strconv.ParseUint(text[2:6], 16, 16) // what is no number is no surrogate
		low, _ := strconv.ParseUint(text[8:12], 16, 16)
		if c := utf16.DecodeRune(rune(high), rune(low)); c != utf8.RuneError {
			return string(c), 12
		}
	}
	c, multibyte, rest, err := strconv.UnquoteChar(text, 0)
	switch {
	case err != nil:
		return "", 0
	case multibyte:
		return string(c), len(text) - len(rest)
	}
	return string([]byte{byte(c)}), len(text) - len(rest)
}

func decodePercent(text string) (string, int) {
	decoded, err := hex.DecodeString(text[1:min(3, len(text))])
	if err != nil || len(decoded) == 0 {
		return "", 0
	}
	return string(decoded), 3
}

func decodeEntity(text string) (string, int) {
	const longest = len("&#x10FFFF;")
	entity := text[:strings.IndexByte(text[:min(longest, len(text))], ';')+1]
	if decoded := html.UnescapeString(entity); decoded != entity {
		return decoded, len(entity)
	}
	return "", 0
}

func isBase64(c byte) bool { return isAlphanumeric(c) || c == '+' || c == '/' || c == '-' || c == '_' }

// endOfBase64 returns the end of the base64 that starts at i, which may be wrapped and indented.
func endOfBase64(text string, i int) int {
	for {
		end := skip(text, i, isBase64)
		if byteAt(text, end) == '=' && end > i {
			return skip(text[:min(end+2, len(text))], end, func(c byte) bool { return c == '=' })
		}
		if end-i < minWrappedLength {
			return end
		}
		next := skip(text, end, isSpace)
		if next == end || !continuesBase64(text, next) {
			return end
		}
		i = next
	}
}

// continuesBase64 tells a further line of base64 from the next key or command.
func continuesBase64(text string, i int) bool {
	end := skip(text, i, isBase64)
	after := byteAt(text, end)
	return end > i && (end-i >= minWrappedLength || after == 0 || isOneOf(after, "=\r\n\"'<),"))
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "", " ", "", "\t", "", "\r", "", "\n", "")

// decodeBase64 returns "" for what is not base64 of either alphabet.
func decodeBase64(text string) string {
	text = toStandardBase64.Replace(text)
	if len(text)%4 == 1 {
		text = text[:len(text)-1]
	}
	decoded, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(decoded)
}

func yieldBase64(text string, s span, how decoding, yield func(*encodedPart) bool) bool {
	run := text[s.start:s.end]
	offer := func(decoded string) bool {
		part := &encodedPart{span: s, decoded: decoded, cost: 1}
		if strings.HasPrefix(decoded, "\x1f\x8b") {
			part.inflate()
		}
		part.decoded = strings.ReplaceAll(part.decoded, "\x00", "") // PowerShell encodes UTF-16
		if isText(part.decoded) || part.tooLarge {
			return yield(part)
		}
		part.cost = maxEncodings
		return how == onlyText || yield(part)
	}
	if len(run) >= 2*MinCopyLength {
		if decoded, err := hex.DecodeString(run); err == nil {
			return offer(string(decoded))
		}
	}
	if !strings.ContainsFunc(run[1:], func(c rune) bool { return isUpper(byte(c)) }) {
		return true // a name or a path
	}
	for shift := range 4 {
		if !offer(decodeBase64(run[shift:])) {
			return false
		}
	}
	return true
}

// inflate undoes gzip, as Terraform's base64gzip and cloud-init use it. A damaged stream gives what could be read.
func (p *encodedPart) inflate() {
	reader, err := gzip.NewReader(strings.NewReader(p.decoded))
	if err != nil {
		return
	}
	limit := maxInflation * len(p.decoded)
	inflated, _ := io.ReadAll(io.LimitReader(reader, int64(limit)))
	p.decoded, p.tooLarge = string(inflated), len(inflated) == limit
	p.cost = maxEncodings - 1
}

// isText reports whether decoded bytes are text rather than noise.
func isText(decoded string) bool {
	isControl := func(c rune) bool { return c < ' ' && !isSpace(byte(c)) || c == 0x7f }
	return decoded != "" && utf8.ValidString(decoded) && !strings.ContainsFunc(decoded, isControl)
}
