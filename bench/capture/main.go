// Capture measures "oncrpc dump" against "tshark -Y rpc" on a made-up capture of
// NFS traffic. With -hostile it measures dump alone, on captures that are built to
// cost memory or time. It needs oncrpc, tshark and GNU time in PATH.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

func main() {
	messages := flag.Int("messages", 1_000_000, "how many messages the capture has")
	keep := flag.String("write", "", "only write the capture to this `file`")
	hostile := flag.String("hostile", "", "measure the hostile captures whose names match this `pattern`, such as *")
	megabytes := flag.Int("megabytes", 200, "the size of a hostile capture")
	flag.Parse()
	var err error
	switch {
	case *hostile != "":
		err = inScratchFile(func(file string) error { return measureHostile(file, *hostile, *megabytes*1e6) })
	case *keep != "":
		err = writeCapture(*keep, *messages)
	default:
		err = inScratchFile(func(file string) error { return compare(file, *messages) })
	}
	if err != nil {
		log.Fatal(err)
	}
}

func inScratchFile(f func(file string) error) error {
	dir, err := os.MkdirTemp("", "capture")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return f(filepath.Join(dir, "capture"))
}

func measureHostile(file, pattern string, size int) error {
	for _, s := range shapes {
		if chosen, _ := path.Match(pattern, s.name); !chosen {
			continue
		}
		if err := os.WriteFile(file, s.capture(size), 0o600); err != nil {
			return err
		}
		for _, command := range []string{"oncrpc dump --json", "oncrpc dump --stats"} {
			// To refuse such a file is in order, but a crash has status 2.
			if err := measure(command, file, s.name, nil); err != nil {
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
					return err
				}
			}
		}
	}
	return nil
}

func compare(file string, messages int) error {
	if err := writeCapture(file, messages); err != nil {
		return err
	}
	for _, command := range []string{"oncrpc dump", "oncrpc dump --json", "oncrpc dump --stats", "tshark -n -Y rpc -r"} {
		var lines lineCounter
		if err := measure(command, file, "to the null device", nil); err != nil {
			return err
		}
		if err := measure(command, file, "into a pipe", &lines); err != nil {
			return err
		}
		fmt.Printf("%-20s printed %d lines\n", command, lines)
	}
	return nil
}

func measure(command, file, where string, out io.Writer) error {
	report := file + ".time"
	args := append([]string{"-q", "-o", report, "-f", "%U %S %e %M"}, strings.Fields(command)...)
	cmd := exec.Command("time", append(args, file)...)
	cmd.Stdout, cmd.Stderr = out, os.Stderr
	failure := cmd.Run()
	text, err := os.ReadFile(report)
	if err != nil {
		return cmp.Or(failure, err)
	}
	var user, system, elapsed, kib float64
	if _, err := fmt.Sscan(string(text), &user, &system, &elapsed, &kib); err != nil {
		return err
	}
	fmt.Printf("%-20s %-18s %6.2f s elapsed %6.2f s CPU %5.0f MiB\n", command, where, elapsed, user+system, kib/1024)
	return failure
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
