package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatal(err)
	}
	rows := []string{"encode 2,000 ints", "decode a pair"}
	for _, server := range modes {
		for _, client := range modes {
			for _, network := range []string{"tcp", "udp"} {
				rows = append(rows, fmt.Sprintf("%s +%s +%s", server.name, client.name, network))
			}
		}
	}
	for _, row := range rows {
		if !regexp.MustCompile(`(?m)^` + row + `( +[0-9.]+ [nµ]s){2}`).MatchString(out.String()) {
			t.Errorf("no times for %q in:\n%s", row, &out)
		}
	}
}
