package conformance

import (
	"os"
	"path/filepath"
	"strings"
)

// A Set is the inputs of one Go package.
type Set struct {
	Name  string
	Files []string // absolute paths
}

// ReadCorpus returns the sets that the SETS.tsv file in dir lists. Each line
// of it is a name and then files, or a comment that starts with #.
func ReadCorpus(dir string) ([]Set, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	list, err := os.ReadFile(filepath.Join(dir, "SETS.tsv"))
	var sets []Set
	for line := range strings.Lines(string(list)) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0][0] == '#' {
			continue
		}
		files := fields[1:]
		for i, file := range files {
			if !filepath.IsAbs(file) {
				files[i] = filepath.Join(dir, file)
			}
		}
		sets = append(sets, Set{fields[0], files})
	}
	return sets, err
}
