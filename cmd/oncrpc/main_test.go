package main

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// An outcome is what a run of the command left behind.
type outcome struct {
	stdout, stderr string
	status         int
}

// oncrpc runs the command in this process, with empty input.
func oncrpc(ctx context.Context, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	status := run(ctx, args, strings.NewReader(""), &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), status}
}

// succeeds returns the output of a command that must work in silence.
func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	o := oncrpc(t.Context(), args...)
	if o.status != 0 || o.stderr != "" {
		t.Fatalf("oncrpc %q: status %d, stderr %q", args, o.status, o.stderr)
	}
	return o.stdout
}

// fails checks a command's exit status and a part of its message.
func fails(t *testing.T, status int, message string, args ...string) {
	t.Helper()
	if o := oncrpc(t.Context(), args...); o.status != status || !strings.Contains(o.stderr, message) {
		t.Errorf("oncrpc %q: status %d, stderr %q; want %d and %q", args, o.status, o.stderr, status, message)
	}
}

func TestUsage(t *testing.T) {
	fails(t, exitUsage, `unknown command "frob"`, "frob")
	fails(t, exitUsage, "unknown flag: --frob", "--frob")
	fails(t, exitUsage, `unknown command "csh"`, "completion", "csh")
	if help := succeeds(t); !strings.Contains(help, "Examples:") {
		t.Errorf("help has no examples:\n%s", help)
	}
	if script := succeeds(t, "completion", "bash"); !strings.Contains(script, "__start_oncrpc") {
		t.Errorf("no completion script:\n%.200s", script)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`naïve "名前" \ �`:       `naïve "名前" \ �`,
		"a\x1b[2J\tb\r\n":      `a\x1b[2J\tb\r\n`,
		"\x7f\u009b\u202e\xff": `\x7f\u009b\u202e\xff`,
	} {
		if got := printable(text); got != want {
			t.Errorf("printable(%q) = %s, want %s", text, got, want)
		}
	}
}

func FuzzOutput(f *testing.F) {
	f.Add("a\x1b[2J\n\x7f\u009b\u202e\U000e0001<é>")
	f.Add("\xff\xc3")
	f.Fuzz(func(t *testing.T, text string) {
		var out bytes.Buffer
		if err := (&app{stdout: &out}).printJSON(text); err != nil {
			t.Fatal(err)
		}
		var back string
		if err := json.Unmarshal(out.Bytes(), &back); err != nil || utf8.ValidString(text) && back != text {
			t.Errorf("%q came back from JSON as %q, %v", text, back, err)
		}
		shown := printable(text) + strings.TrimSuffix(out.String(), "\n")
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("%q is shown as %q", text, shown)
		}
	})
}

func TestCommandsHaveExamples(t *testing.T) {
	for _, cmd := range new(app).rootCommand().Commands() {
		if cmd.Example == "" || cmd.Short == "" {
			t.Errorf("%s lacks a summary or examples", cmd.CommandPath())
		}
	}
}
