package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/netip"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// An exportRow is one line of "oncrpc nfs exports".
type exportRow struct {
	Path    string   `json:"path"`
	Clients []string `json:"clients"` // null if the server does not say
}

func (a *app) nfsExportsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "exports HOST|URL",
		Short: "List a server's exports, and who may use them",
		Example: `  oncrpc nfs exports fileserver
  oncrpc nfs exports 'nfs://fileserver?mountport=20048'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			url := args[0]
			if ip, err := netip.ParseAddr(url); err == nil && ip.Is6() {
				url = "[" + strings.Replace(url, "%", "%25", 1) + "]"
			}
			if !strings.Contains(url, "://") {
				url = "nfs://" + url
			}
			exports, err := a.exports(cmd.Context(), url)
			if err != nil {
				return err
			}
			rows := make([]exportRow, len(exports))
			for i, e := range exports {
				if rows[i].Path = e.Path; !e.ClientsUnknown {
					rows[i].Clients = append([]string{}, e.Clients...)
				}
			}
			if a.json {
				return a.printJSON(rows)
			}
			w := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for _, row := range rows {
				clients := cmp.Or(strings.Join(row.Clients, ","), "(everyone)")
				if row.Clients == nil {
					clients = "(unknown)"
				}
				fmt.Fprintf(w, "%s\t%s\n", printable(row.Path), printable(clients))
			}
			return w.Flush()
		},
	}
}

func (a *app) nfsStatCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "stat URL...",
		Short: "Show the attributes of files",
		Example: `  oncrpc nfs stat nfs://fileserver/srv/share/report.pdf
  oncrpc nfs stat --json nfs://fileserver/srv/share/report.pdf | jq .size`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.eachURL(func(a *app, f *remoteFile) error {
			info, err := f.lstat()
			if err == nil && follow && info.Mode().Type() == fs.ModeSymlink {
				info, err = f.fsys.Stat(f.name)
			}
			if err != nil {
				return f.fail("stat", err)
			}
			file, err := describe(func() *remoteFile { return f }, f.String(), info)
			if err != nil {
				return err
			}
			return a.printStat(file)
		}),
	}
	cmd.Flags().BoolVarP(&follow, "dereference", "L", false, "follow a symbolic link")
	return cmd
}

func (a *app) printStat(f listed) error {
	row := f.row()
	if a.json {
		return a.printJSON(row)
	}
	mode, _ := unixMode(f.Mode)
	const stamp = time.DateTime + ".000000000 -0700"
	_, err := fmt.Fprintf(a.stdout, `  File: %s
  Type: %s
  Size: %d (%d used)
  Mode: %s (%s)
 Owner: %s, %s
 Links: %d
    ID: %d in file system %#x
Access: %s
Modify: %s
Change: %s
`, f.nameAndTarget(), strings.TrimSpace(row.Type+" "+row.Device), f.Size, f.Used, row.Mode, mode,
		account("uid ", f.UID, f.Owner), account("gid ", f.GID, f.Group), f.Nlink,
		f.FileID, f.FSID, f.Atime.Format(stamp), f.Mtime.Format(stamp), f.Ctime.Format(stamp))
	return err
}

func (a *app) nfsCatCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cat URL...",
		Short:   "Print the contents of files",
		Long:    "Print the contents of files. A terminal is shown escapes in place of control codes.",
		Example: "  oncrpc nfs cat nfs://fileserver/srv/share/backup.tar | tar -t",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.eachURL(func(_ *app, f *remoteFile) error {
			file, err := f.fsys.Open(f.name)
			if err != nil {
				return f.fail("read", err)
			}
			defer file.Close()
			if isTerminal(a.stdout) {
				err = showText(a.stdout, file)
			} else {
				_, err = io.Copy(a.stdout, file)
			}
			if e, ok := errors.AsType[*fs.PathError](err); ok && e.Op == "read" {
				return f.fail("read", err)
			}
			return err
		}),
	}
}

// showText copies r to a terminal, without control codes but for tabs and line ends.
func showText(terminal io.Writer, r io.Reader) error {
	in, out := bufio.NewReader(r), bufio.NewWriter(terminal)
	for {
		next, err := in.Peek(utf8.UTFMax)
		if err != nil && err != io.EOF {
			return cmp.Or(out.Flush(), err)
		} else if len(next) == 0 {
			return out.Flush()
		}
		_, size := utf8.DecodeRune(next)
		if !bytes.HasPrefix(next, []byte("\r\n")) {
			if _, err := out.WriteString(printableText(string(next[:size]), "\t\n")); err != nil {
				return err
			}
		}
		_, _ = in.Discard(size) // it is buffered
	}
}

// A spaceRow is one line of "oncrpc nfs df".
type spaceRow struct {
	URL            string `json:"url"`
	TotalBytes     uint64 `json:"total_bytes"`
	FreeBytes      uint64 `json:"free_bytes"`
	AvailableBytes uint64 `json:"available_bytes"`
	TotalFiles     uint64 `json:"total_files"`
	FreeFiles      uint64 `json:"free_files"`
	AvailableFiles uint64 `json:"available_files"`
}

func (a *app) nfsDfCommand() *cobra.Command {
	const columns = "%6s %6s %6s %4s  %s\n"
	var started bool
	cmd := &cobra.Command{
		Use:   "df URL...",
		Short: "Show the size and free space of file systems",
		Example: `  oncrpc nfs df nfs://fileserver/srv/share
  oncrpc nfs df --json nfs://fileserver/srv/share | jq .available_bytes`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.eachURL(func(a *app, f *remoteFile) error {
			s, err := f.fsys.Space(f.name)
			if err != nil {
				return f.fail("df", err)
			}
			if a.json {
				return a.printJSON(spaceRow{f.String(), s.TotalBytes, s.FreeBytes, s.AvailableBytes, s.TotalFiles, s.FreeFiles, s.AvailableFiles})
			}
			if !started {
				started = true
				fmt.Fprintf(a.stdout, columns, "Size", "Used", "Avail", "Use%", "URL")
			}
			used, share := s.TotalBytes-min(s.FreeBytes, s.TotalBytes), "-"
			if usable := float64(used) + float64(s.AvailableBytes); usable > 0 {
				share = fmt.Sprintf("%.0f%%", math.Ceil(100*float64(used)/usable))
			}
			_, err = fmt.Fprintf(a.stdout, columns, humanSize(s.TotalBytes), humanSize(used), humanSize(s.AvailableBytes), share, printable(f.String()))
			return err
		}),
	}
	cmd.Flags().BoolP("human-readable", "h", true, "accepted, and always on")
	cmd.Flags().Bool("help", false, "help for df") // without -h
	return cmd
}
