package main

import (
	"bufio"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// buffered returns a copy of a whose standard output must be flushed.
func (a *app) buffered() (*app, *bufio.Writer) {
	b, out := *a, bufio.NewWriterSize(a.stdout, 64<<10)
	b.stdout = out
	return &b, out
}

// printableText is like printable, but leaves the ASCII characters in keep alone.
func printableText(s, keep string) string {
	var b strings.Builder
	for i := strings.IndexAny(s, keep); i >= 0; i = strings.IndexAny(s, keep) {
		b.WriteString(printable(s[:i]) + s[i:i+1])
		s = s[i+1:]
	}
	return b.String() + printable(s)
}

// unlessUTF8 returns the bytes of a text that a JSON string cannot hold.
func unlessUTF8(s string) []byte {
	if utf8.ValidString(s) {
		return nil
	}
	return []byte(s)
}
