package manifest

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsControl reports whether a character can move the cursor, forge a line or reverse the text around it.
func IsControl(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// EscapeJSON writes as escapes the control characters that JSON lets stand. It returns the same text if there is none.
func EscapeJSON(text []byte) []byte {
	var escaped []byte
	done := 0
	for i, b := range text {
		if b <= '~' {
			continue
		}
		if r, size := utf8.DecodeRune(text[i:]); IsControl(r) {
			escaped, done = fmt.Appendf(escaped, `%s\u%04x`, text[done:i], r), i+size
		}
	}
	if escaped == nil {
		return text
	}
	return append(escaped, text[done:]...)
}

// oneLine keeps a user's text from starting a line of its own in a list of errors.
func oneLine(text string) string { return strings.ReplaceAll(text, "\n", `\n`) }
