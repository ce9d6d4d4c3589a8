package idl

import (
	"regexp"
	"strings"
)

var licenceWords = regexp.MustCompile(`(?i)copyright|©|spdx-license|licensed|(public|mit|bsd|apache) licen[sc]e|terms of the|rights reserved|permission is hereby|redistribution and use`)

// isLicence reports whether comments at the head of a file are its licence.
func isLicence(comments string) bool {
	const enough = 4096
	return comments != "" && licenceWords.MatchString(comments[:min(len(comments), enough)])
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
		body = strings.Trim(comment[2:len(comment)-2], "*")
	}
	if strings.HasPrefix(body, "< ") || strings.HasPrefix(body, "! ") { // Doxygen's marks
		body = body[1:]
	}
	lines := strings.Split(body, "\n")
	for i, line := range lines {
		line = strings.TrimLeft(strings.TrimSpace(line), "*")
		if strings.HasSuffix(line, "  *") || strings.HasSuffix(line, "\t*") || strings.HasSuffix(line, "***") {
			line = strings.TrimRight(line, "*")
		}
		line = strings.TrimSpace(line)
		if strings.Trim(line, "*-=_#/+~") == "" {
			line = ""
		}
		lines[i] = line
	}
	return lines
}
