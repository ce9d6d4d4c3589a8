// Capture measures "oncrpc dump" against "tshark -Y rpc" on a made-up capture of
// NFS traffic. It needs oncrpc, tshark and GNU time in PATH.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	messages := flag.Int("messages", 1_000_000, "how many messages the capture has")
	keep := flag.String("write", "", "only write the capture to this `file`")
	flag.Parse()
	var err error
	if *keep != "" {
		err = writeCapture(*keep, *messages)
	} else {
		err = compare(*messages)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(messages int) error {
	dir, err := os.MkdirTemp("", "capture")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "nfs.pcap")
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
	args := append([]string{"-o", report, "-f", "%U %S %e %M"}, strings.Fields(command)...)
	cmd := exec.Command("time", append(args, file)...)
	cmd.Stdout, cmd.Stderr = out, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	text, err := os.ReadFile(report)
	if err != nil {
		return err
	}
	var user, system, elapsed, kib float64
	if _, err := fmt.Sscan(string(text), &user, &system, &elapsed, &kib); err != nil {
		return err
	}
	fmt.Printf("%-20s %-18s %6.2f s elapsed %6.2f s CPU %5.0f MiB\n", command, where, elapsed, user+system, kib/1024)
	return nil
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
