package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/xdrjson"
	"github.com/oncrpc/oncrpc/nis"
)

// A nisApp holds what the nis commands share.
type nisApp struct {
	*app
	servers     []string
	domain      string
	udp         bool
	noNicknames bool
	keys        bool

	client *nis.Client
	out    *bufio.Writer
	escape bool
}

func (a *app) nisCommand() *cobra.Command {
	n := &nisApp{app: a}
	cmd := &cobra.Command{
		Use:   "nis",
		Short: "Read NIS (YP) maps",
		Long: `Read the maps of a NIS (YP) domain. Without --server and --domain, those of this
machine are used, as ypbind has chosen them.`,
		Example: `  oncrpc nis maps --server nis1 --domain example.org
  oncrpc nis match alice passwd
  oncrpc nis cat -k hosts.byname --server nis1,nis2 --domain example.org`,
	}
	flags := cmd.PersistentFlags()
	flags.StringSliceVarP(&n.servers, "server", "s", nil, "ask `HOST`, or the NIS server at HOST:PORT; give several for failover")
	flags.StringVarP(&n.domain, "domain", "d", "", "the NIS domain's `NAME`")
	flags.BoolVarP(&n.udp, "udp", "u", false, "make lookups over UDP")

	var long bool
	maps := &cobra.Command{
		Use:     "maps",
		Short:   "List the maps of a domain",
		Example: "  oncrpc nis maps -l --server nis1 --domain example.org",
		Args:    cobra.NoArgs,
		RunE:    n.bound(func(ctx context.Context, _ []string) error { return n.maps(ctx, long) }),
	}
	maps.Flags().BoolVarP(&long, "long", "l", false, "add each map's master and order number")
	match := &cobra.Command{
		Use:   "match KEY... MAP",
		Short: "Print the values of keys, as ypmatch does",
		Example: `  oncrpc nis match alice bob passwd
  oncrpc nis match -k 1001 passwd.byuid --server nis1 --domain example.org`,
		Args: cobra.MinimumNArgs(2),
		RunE: n.bound(n.match),
	}
	cat := &cobra.Command{
		Use:   "cat MAP",
		Short: "Print all values of a map, as ypcat does",
		Example: `  oncrpc nis cat passwd
  oncrpc nis cat -k auto.home --server nis1 --domain example.org
  oncrpc nis cat --json group | jq -r .key`,
		Args: cobra.ExactArgs(1),
		RunE: n.bound(n.cat),
	}
	for _, sub := range []*cobra.Command{match, cat} {
		sub.Flags().BoolVarP(&n.keys, "keys", "k", false, "print each key before its value")
		sub.Flags().BoolVarP(&n.noNicknames, "no-nicknames", "t", false, "do not translate nicknames such as passwd")
	}
	for _, sub := range []*cobra.Command{maps, match, cat} {
		sub.ValidArgsFunction = cobra.NoFileCompletions
		cmd.AddCommand(sub)
	}
	return cmd
}

// bound runs work with a client and buffered output.
func (n *nisApp) bound(work func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		d := nis.Dialer{Timeout: n.timeout, UDP: n.udp}
		if n.noNicknames {
			d.Nicknames = map[string]string{}
		}
		for i, server := range n.servers {
			n.servers[i] = strings.TrimSpace(server)
			if _, err := hasPort(n.servers[i]); err != nil {
				return err
			}
		}
		if n.domain == "" {
			if n.domain, err = nis.DefaultDomain(); err != nil {
				return usagef("this machine has no NIS domain: name one with --domain")
			}
		}
		if n.client, err = d.Dial(cmd.Context(), n.domain, n.servers...); err != nil {
			return err
		}
		defer n.client.Close()
		n.escape = isTerminal(n.stdout)
		n.app, n.out = n.buffered()
		return cmp.Or(work(cmd.Context(), args), n.out.Flush())
	}
}

// A mapRow is one line of "oncrpc nis maps".
type mapRow struct {
	Name   string `json:"name"`
	Master string `json:"master,omitzero"`
	Order  uint32 `json:"order,omitzero"`
}

func (n *nisApp) maps(ctx context.Context, long bool) error {
	names, err := n.client.Maps(ctx)
	if err != nil {
		return err
	}
	rows := make([]mapRow, len(names))
	for i, name := range names {
		row := mapRow{Name: name}
		if long {
			var masterErr, orderErr error
			row.Master, masterErr = n.client.Master(ctx, name)
			row.Order, orderErr = n.client.Order(ctx, name)
			for _, err := range []error{masterErr, orderErr} {
				// A map may be hidden, or have no metadata.
				if err != nil && !errors.Is(err, nis.ErrNoMap) && !errors.Is(err, nis.ErrNoKey) {
					return err
				}
			}
		}
		rows[i] = row
	}
	if n.json {
		return n.printJSON(rows)
	}
	for _, row := range rows {
		if long {
			fmt.Fprintln(n.out, printable(row.Name), printable(cmp.Or(row.Master, "-")), row.Order)
		} else {
			fmt.Fprintln(n.out, printable(row.Name))
		}
	}
	return nil
}

func (n *nisApp) match(ctx context.Context, args []string) error {
	keys, mapName := args[:len(args)-1], args[len(args)-1]
	for _, key := range keys {
		value, err := n.client.Match(ctx, mapName, key)
		if err == nil {
			err = n.printEntry([]byte(key), []byte(value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *nisApp) cat(ctx context.Context, args []string) error {
	return n.client.Each(ctx, args[0], n.printEntry)
}

// An entryRow is one entry of a map.
type entryRow struct {
	Key      string `json:"key"`
	Value    string `json:"value"`
	RawKey   []byte `json:"key_base64,omitzero"`
	RawValue []byte `json:"value_base64,omitzero"`
}

// printEntry prints the bytes as they are, except on a terminal.
func (n *nisApp) printEntry(key, value []byte) error {
	if n.json && utf8.Valid(key) && utf8.Valid(value) {
		line := xdrjson.AppendString(append(n.out.AvailableBuffer(), `{"key":`...), key)
		line = xdrjson.AppendString(append(line, `,"value":`...), value)
		_, err := n.out.Write(append(line, "}\n"...))
		return err
	} else if n.json {
		key, value := string(key), string(value)
		return n.printJSON(entryRow{key, value, unlessUTF8(key), unlessUTF8(value)})
	}
	if n.escape {
		key, value = []byte(printable(string(key))), []byte(printableText(string(value), "\t"))
	}
	line := n.out.AvailableBuffer()
	if n.keys && len(key) > 0 {
		line = append(append(line, key...), ' ')
	}
	_, err := n.out.Write(append(append(line, value...), '\n'))
	return err
}
