package oncrpc_test

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	symbol  = regexp.MustCompile(`[^\pL\pN _-]`)
	nolint  = regexp.MustCompile(`//nolint.*`)
)

// TestDocs checks that each Go block in the docs is an excerpt of a source file,
// and so compiles, and that each link leads to a file and a heading in it.
func TestDocs(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(nolint.ReplaceAllString(text, "")), " ") }
	var sources strings.Builder
	pages := map[string]string{}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if ext := path.Ext(name); err != nil || ext != ".go" && ext != ".md" {
			return err
		}
		text, err := os.ReadFile(name)
		if path.Ext(name) == ".md" {
			pages[name] = string(text)
		} else {
			sources.WriteString(words(string(text)))
		}
		return err
	})
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	for name, page := range pages {
		for _, block := range goBlock.FindAllStringSubmatch(page, -1) {
			if !strings.Contains(sources.String(), words(block[1])) {
				t.Errorf("%s: no source file has\n%s", name, block[1])
			}
		}
		for _, target := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(page, ""), -1) {
			file := path.Join(path.Dir(name), cmp.Or(target[1], path.Base(name)))
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s: broken link: %v", name, err)
			} else if anchor := target[2]; anchor != "" && !hasAnchor(pages[file], anchor) {
				t.Errorf("%s: broken link: %s has no heading #%s", name, file, anchor)
			}
		}
	}
}

// hasAnchor reports whether GitHub gives that name to a heading of page.
func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(page, -1), func(h []string) bool {
		return strings.ReplaceAll(symbol.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
	})
}
