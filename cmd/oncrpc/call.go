package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/catalog"
	"github.com/oncrpc/oncrpc/internal/xdrjson"
	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

// A handCaller makes one call from the command line.
type handCaller struct {
	*app
	specs          specFlags
	transport      transportFlag
	decoder        xdrjson.Decoder
	reservedPort   bool
	template, list bool
}

func (a *app) callCommand() *cobra.Command {
	c := &handCaller{app: a}
	cmd := &cobra.Command{
		Use:   "call [-x SPEC.x] HOST[:PORT] PROCEDURE [JSON]",
		Short: "Call any procedure, with arguments and result in JSON",
		Long: `Call a procedure and print its result. Portmap, MOUNT, NFS and NIS need no -x.

PROCEDURE is [PROGRAM.[VERSION.]]NAME, such as NFSPROC3_GETATTR, nfs.getattr or
nfs.3.1. JSON holds the arguments; "-" reads them from standard input. PORT is the
service's own or a portmapper's; without it, the portmapper on port 111 is asked.`,
		Example: `  oncrpc call --list
  oncrpc call --template nfs.lookup
  oncrpc call fileserver mount.mnt '"/export"'
  oncrpc call --auth krb5p --tls fileserver nfs.3.null
  oncrpc call -x calc.x localhost:7000 add '{"a": 1, "b": 2}'`,
		Args:              cobra.MaximumNArgs(3),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.specs.addTo(cmd)
	c.transport.addTo(cmd)
	a.security.addTo(cmd, "sys for NFS and MOUNT, else none")
	cmd.Flags().BoolVar(&c.reservedPort, "reserved-port", false, "call from a port below 1024, which takes privileges")
	cmd.Flags().BoolVar(&c.decoder.Text, "text", false, textHelp)
	cmd.Flags().BoolVar(&c.template, "template", false, "print arguments to edit, and call nothing; HOST may be left out")
	cmd.Flags().BoolVar(&c.list, "list", false, "list the procedures that are known, and call nothing")
	return cmd
}

func (c *handCaller) run(ctx context.Context, args []string) error {
	specs, err := c.loadSpecs(&c.specs)
	switch {
	case err != nil:
		return err
	case c.list:
		return c.printProcs(specs)
	case c.template && len(args) == 1:
		args = []string{"", args[0]}
	case len(args) < 2:
		return usagef("give a host and a procedure")
	}
	proc, err := findProc(specs, args[1])
	if err != nil {
		return err
	}
	if c.template {
		return c.printTemplate(proc.Args)
	}
	body, err := c.arguments(ctx, proc, args[2:])
	if err != nil {
		return err
	}
	result, err := c.exchange(ctx, args[0], proc, body)
	if err != nil {
		return err
	}
	if _, err := c.decoder.Check(proc.Result, result); err != nil { // C clients also ignore what follows
		return fmt.Errorf("%s ran, but its result does not fit the specification: %w", proc.Name, err)
	}
	return c.printDecoded(&c.decoder, proc.Result, result)
}

func (c *handCaller) arguments(ctx context.Context, proc *catalog.Proc, args []string) (body []byte, err error) {
	switch {
	case len(args) == 0 && proc.Args.IsVoid():
		return nil, nil
	case len(args) == 0:
		template, _ := xdrjson.Template(proc.Args) // the message does without it
		return nil, usagef("%s takes arguments in JSON, such as '%.500s'", proc.Name, template)
	case args[0] != "-":
		body = []byte(args[0])
	default:
		if body, err = c.readInput(ctx, nil); err != nil {
			return nil, err
		}
	}
	if body, err = xdrjson.Encode(proc.Args, body); err != nil {
		return nil, usagef("the arguments of %s: %w", proc.Name, err)
	}
	return body, nil
}

func (c *handCaller) exchange(ctx context.Context, host string, proc *catalog.Proc, body rpc.Raw) (result rpc.Raw, err error) {
	direct, err := hasPort(host)
	if err != nil {
		return nil, err
	}
	d := c.dialer()
	d.ReservedPort = c.reservedPort
	auth := "none"
	if proc.Prog == nfs3.NFS_PROGRAM || proc.Prog == mount.MOUNT_PROGRAM {
		auth = "sys"
	}
	if err := c.security.apply(d, host, auth); err != nil {
		return nil, err
	}
	dial := func(direct bool) (*rpc.Client, error) {
		ctx, cancel := c.bounded(ctx)
		defer cancel()
		if direct {
			return d.Dial(ctx, c.transport.network(), host)
		}
		return portmap.DialWith(ctx, d, c.transport.network(), host, proc.Prog, proc.Vers)
	}
	call := func(client *rpc.Client) error {
		defer client.Close()
		p := rpc.Proc[rpc.Raw, rpc.Raw]{Prog: proc.Prog, Vers: proc.Vers, Num: proc.Proc, Name: proc.Name}
		return p.CallInto(ctx, client, &body, &result)
	}
	client, err := dial(direct)
	if err != nil {
		return nil, err
	}
	if err = call(client); direct && errors.Is(err, rpc.ErrProgUnavail) {
		if client, failed := dial(false); failed == nil { // the port is a portmapper's
			err = call(client)
		}
	}
	return result, err
}

// findProc resolves [PROGRAM.[VERSION.]]NAME. Of several versions it takes the
// highest.
func findProc(specs *catalog.Catalog, arg string) (*catalog.Proc, error) {
	parts := strings.SplitN(arg, ".", 3)
	name := parts[len(parts)-1]
	number, byNumber := parseNumber(name)
	var null catalog.ID // what the arguments say of program and version
	var progKnown, versKnown bool
	if len(parts) > 1 {
		prog, err := parseProgram(parts[0])
		null.Prog, progKnown = prog, err == nil
	}
	if len(parts) > 2 {
		if null.Vers, versKnown = parseNumber(parts[1]); !versKnown {
			return nil, usagef("the version %q is not a 32-bit number", parts[1])
		}
	}
	within := func(p *catalog.Proc) bool {
		return (len(parts) == 1 || progKnown && p.Prog == null.Prog || strings.EqualFold(specs.Program(p.Prog), parts[0])) &&
			(!versKnown || p.Vers == null.Vers)
	}
	candidates := specs
	if !byNumber {
		candidates = specs.Mentioning(name)
	}
	found := candidates.Procs(func(p *catalog.Proc) bool { return within(p) && p.Name == name })
	if len(found) == 0 {
		found = candidates.Procs(func(p *catalog.Proc) bool {
			return within(p) && (strings.EqualFold(p.Name, name) || strings.EqualFold(p.Short, name) || byNumber && p.Proc == number)
		})
	}
	if len(found) == 0 && (byNumber && number == 0 || strings.EqualFold(name, "null")) {
		if progKnown && versKnown {
			return specs.Proc(null), nil
		}
		for _, p := range specs.Procs(within) {
			found = append(found, specs.Proc(catalog.ID{Prog: p.Prog, Vers: p.Vers}))
		}
		found = slices.CompactFunc(found, func(a, b *catalog.Proc) bool { return a.ID == b.ID })
	}
	if len(found) == 0 {
		return nil, usagef("unknown procedure %q: --list shows them, and -x adds more", arg)
	}
	best := found[len(found)-1]
	if slices.ContainsFunc(found, func(p *catalog.Proc) bool { return p.Prog != best.Prog || p.Vers == best.Vers && p.Proc != best.Proc }) {
		var names []string
		for _, p := range found[:min(len(found), 20)] {
			names = append(names, procLabel(specs, p.ID))
		}
		return nil, usagef("procedure %q is ambiguous: write one of %s", arg, strings.Join(names, ", "))
	}
	return best, nil
}

func (c *handCaller) printProcs(specs *catalog.Catalog) error {
	var rows []procName
	var text strings.Builder
	for _, p := range specs.Procs(func(*catalog.Proc) bool { return true }) {
		rows = append(rows, nameProc(specs, p.ID))
		fmt.Fprintf(&text, "%-32s %s\n", procLabel(specs, p.ID), p.Name)
	}
	if c.json {
		return c.printJSON(rows)
	}
	_, err := fmt.Fprint(c.stdout, text.String())
	return err
}
