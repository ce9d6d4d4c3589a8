package oncrpc_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	link    = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
	nolint  = regexp.MustCompile(`//nolint.*`)
)

// TestDocs checks that each Go block in the docs is an excerpt of a source file,
// and so compiles, and that each link leads to a file.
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
			if _, err := os.Stat(path.Join(path.Dir(name), target[1])); err != nil {
				t.Errorf("%s: broken link: %v", name, err)
			}
		}
	}
}
