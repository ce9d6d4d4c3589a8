package idl

import (
	"errors"
	"fmt"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// read returns the text of a file. Only an input that the user named may be a
// pipe or a device, since opening or reading one can block for ever.
func (l *loader) read(name string, isInput bool) (string, error) {
	var data []byte
	var err error
	if l.ReadFile != nil {
		data, err = l.ReadFile(name)
	} else {
		data, err = readFile(name, isInput)
	}
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		err = pe.Err
	}
	switch {
	case err != nil:
		return "", err
	case len(data) > maxInput:
		return "", fmt.Errorf("file is larger than the limit of %d MiB", maxInput>>20)
	}
	return decode(string(data))
}

func readFile(name string, anyKind bool) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && !anyKind && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxInput+1))
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// decode returns s as UTF-8 with no byte order mark and with \n ending its
// lines. A byte that is not part of a UTF-8 sequence is Latin-1.
func decode(s string) (string, error) {
	if strings.HasPrefix(s, "\xff\xfe") || strings.HasPrefix(s, "\xfe\xff") || strings.Contains(s[:min(len(s), 2)], "\x00") {
		return "", errors.New("file is UTF-16 or binary; save it as UTF-8")
	}
	s = lineEnds.Replace(strings.TrimPrefix(s, "\ufeff"))
	if utf8.ValidString(s) {
		return s, nil
	}
	var b strings.Builder
	for s != "" {
		r, n := utf8.DecodeRuneInString(s)
		if n == 1 {
			r = rune(s[0])
		}
		b.WriteRune(r)
		s = s[n:]
	}
	return b.String(), nil
}

// identity returns one name for all the ways to spell a file's path.
func (l *loader) identity(name string) string {
	if l.ReadFile == nil {
		if abs, err := filepath.Abs(name); err == nil {
			name = abs
		}
		if target, err := filepath.EvalSymlinks(name); err == nil {
			name = target
		}
	}
	return filepath.Clean(name)
}

// newScanner registers text, so that errors can show it, and returns its
// scanner. Text from no file has an empty name.
func (l *loader) newScanner(name, text string) *scanner {
	f := l.fset.AddFile(name, -1, len(text))
	f.SetLinesForContent([]byte(text))
	l.texts[f] = text
	return &scanner{src: text, base: token.Pos(f.Base()), lineStart: true}
}
