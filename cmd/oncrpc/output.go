package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// printable makes a peer's text safe for one line of a terminal. Control and
// invisible characters, and bytes that are not UTF-8, become Go escapes.
func printable(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		text := s[:size]
		if !unicode.IsGraphic(r) || r == utf8.RuneError && size == 1 {
			text = strings.Trim(strconv.Quote(text), `"`)
		}
		b.WriteString(text)
		s = s[size:]
	}
	return b.String()
}

// printJSON prints v as one line of JSON, which is also safe for a terminal.
func (a *app) printJSON(v any) error {
	var raw bytes.Buffer
	enc := json.NewEncoder(&raw)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	line := make([]byte, 0, raw.Len())
	for _, r := range raw.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			line = utf8.AppendRune(line, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	_, err := a.stdout.Write(line)
	return err
}
