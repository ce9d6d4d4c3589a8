// Capture measures "oncrpc dump" against "tshark -Y rpc" on a made-up capture of
// NFS traffic. It needs oncrpc, tshark and GNU time in PATH.
package main

import (
	"bytes"
	"flag"
	"fmt"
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
		if err := measure(command, file); err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
	}
	return nil
}

// measure runs a command, and counts its lines to show that it did the work.
func measure(command, file string) error {
	report := file + ".time"
	args := append([]string{"-o", report, "-f", "%U %S %e %M"}, strings.Fields(command)...)
	cmd := exec.Command("time", append(args, file)...)
	var lines lineCounter
	cmd.Stdout, cmd.Stderr = &lines, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	text, err := os.ReadFile(report)
	if err != nil {
		return err
	}
	var user, system, elapsed, kib float64
	if _, err := fmt.Sscan(string(text), &user, &system, &elapsed, &kib); err != nil {
		return err
	}
	fmt.Printf("%-22s %7.2f s CPU %7.2f s elapsed %6.0f MiB %9d lines\n", command, user+system, elapsed, kib/1024, lines)
	return nil
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
