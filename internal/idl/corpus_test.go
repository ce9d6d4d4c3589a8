package idl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestCorpus loads published specifications. ONCRPC_CORPUS names a folder
// whose SETS.tsv has a name, a tab and the files of one set on each line.
func TestCorpus(t *testing.T) {
	dir := os.Getenv("ONCRPC_CORPUS")
	if dir == "" {
		t.Skip("set ONCRPC_CORPUS to a folder of specifications")
	}
	sets, err := os.ReadFile(filepath.Join(dir, "SETS.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(sets)) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		t.Run(words[0], func(t *testing.T) {
			files := words[1:]
			for i, name := range files {
				if !filepath.IsAbs(name) {
					files[i] = filepath.Join(dir, name)
				}
			}
			spec, err := Load(Config{}, files...)
			if err != nil {
				t.Fatal(err)
			}
			verify(t, spec)
			if len(spec.Decls) == 0 {
				t.Error("no declarations")
			}
		})
	}
}
