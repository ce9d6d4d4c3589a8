package idl

import (
	"regexp"
	"strings"
)

var licenceWords = regexp.MustCompile(`(?i)copyright|©|licen[sc]e|all rights reserved|permission is hereby`)

// isLicence reports whether comments at the head of a file are its licence.
func isLicence(comments string) bool {
	return comments != "" && licenceWords.MatchString(comments)
}

// docText returns the words in groups of comments, a paragraph for each group.
func docText(groups ...string) string {
	var paragraphs []string
	for _, group := range groups {
		var lines []string
		for group != "" {
			n := commentLen(group)
			lines = append(lines, commentLines(group[:n])...)
			group = strings.TrimLeftFunc(group[n:], func(r rune) bool { return r != '/' })
		}
		if text := strings.Trim(strings.Join(lines, "\n"), "\n"); text != "" {
			paragraphs = append(paragraphs, text)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

// commentLines returns the lines of one comment without markers, margins,
// boxes and rules.
func commentLines(comment string) []string {
	body := strings.TrimLeft(comment, "/")
	if comment[1] == '*' {
		body = comment[2 : len(comment)-2]
	}
	lines := strings.Split(body, "\n")
	for i, line := range lines {
		line = strings.TrimSpace(strings.TrimLeft(strings.TrimSpace(line), "*"))
		if unboxed := strings.TrimRight(line, "*"); strings.HasSuffix(unboxed, "  ") || strings.HasSuffix(unboxed, "\t") || len(line)-len(unboxed) > 2 {
			line = strings.TrimSpace(unboxed)
		}
		if strings.Trim(line, "*-=_#/+~") == "" {
			line = ""
		}
		lines[i] = line
	}
	return lines
}
