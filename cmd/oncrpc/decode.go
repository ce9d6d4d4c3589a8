package main

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/xdrjson"
	"github.com/oncrpc/oncrpc/xdr"
)

const textHelp = `show opaques that are readable as {"text": ...}`

// A converter holds what decode and encode share.
type converter struct {
	*app
	specs       specFlags
	hex, base64 bool
}

func (c *converter) addTo(cmd *cobra.Command) {
	c.specs.addTo(cmd)
	cmd.Args = cobra.RangeArgs(1, 2)
	cmd.Flags().BoolVar(&c.hex, "hex", false, "the XDR is in hexadecimal")
	cmd.Flags().BoolVar(&c.base64, "base64", false, "the XDR is in base64")
	cmd.MarkFlagsMutuallyExclusive("hex", "base64")
}

func (c *converter) findType(name string) (*xdrjson.Type, error) {
	specs, err := c.loadSpecs(&c.specs)
	if err != nil {
		return nil, err
	}
	t, err := specs.Type(name)
	if err != nil {
		return nil, usageError{err}
	}
	return t, nil
}

func (a *app) decodeCommand() *cobra.Command {
	c := converter{app: a}
	var d xdrjson.Decoder
	cmd := &cobra.Command{
		Use:   "decode [-x SPEC.x] TYPE [FILE]",
		Short: "Convert XDR to JSON",
		Long: `Convert one XDR value, from FILE or standard input, to JSON that "oncrpc encode"
turns back into the same value. The types of portmap, MOUNT, NFS and NIS need no -x.`,
		Example: `  oncrpc decode -x file.x file saved.xdr
  echo 000186a3 00000003 00000006 00000801 | oncrpc decode --hex mapping`,
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := c.findType(args[0])
			if err != nil {
				return err
			}
			in, err := a.readInput(cmd.Context(), args[1:])
			if err == nil {
				in, err = c.fromText(in)
			}
			if err != nil {
				return err
			}
			rest, err := d.Check(t, in)
			if err == nil && len(rest) > 0 {
				err = &xdr.Error{Type: args[0], Offset: int64(len(in) - len(rest)), Err: fmt.Errorf("%w: %d", xdr.ErrTrailing, len(rest))}
			}
			if err != nil {
				return err
			}
			return a.printDecoded(&d, t, in)
		},
	}
	c.addTo(cmd)
	cmd.Flags().BoolVar(&d.Text, "text", false, textHelp)
	cmd.Flags().BoolVar(&d.XDR.Strict, "strict", false, "refuse padding that is not zero, undeclared enum values, and bools over 1")
	return cmd
}

// fromText undoes --hex or --base64.
func (c *converter) fromText(in []byte) (out []byte, err error) {
	if !c.hex && !c.base64 {
		return in, nil
	}
	if text := strings.TrimPrefix(string(in), "\ufeff"); c.hex {
		out, err = fromHex(text)
	} else {
		out, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "="))
	}
	if err != nil {
		return nil, fmt.Errorf("bad input: %w", err)
	}
	return out, nil
}

// fromHex reads groups of whole bytes. To join "0x0 0x1", or to take in a dump's
// column of offsets, would give other bytes than were meant.
func fromHex(text string) (out []byte, err error) {
	for word := range strings.FieldsSeq(text) {
		if strings.HasSuffix(word, ":") && strings.Index(word, ":") > 2 {
			return nil, fmt.Errorf("%.40q looks like an offset; give only the bytes, as xxd -p does", word)
		}
		for group := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == ':' || r == ',' }) {
			if out, err = hex.AppendDecode(out, []byte(strings.TrimPrefix(group, "0x"))); err != nil {
				return nil, fmt.Errorf("%.40q is not two hexadecimal digits for each byte: %w", group, err)
			}
		}
	}
	return out, nil
}

// printDecoded prints a value that d has checked.
func (a *app) printDecoded(d *xdrjson.Decoder, t *xdrjson.Type, in []byte) error {
	p := xdrjson.NewPrinter(a.stdout, !a.json)
	return cmp.Or(d.Print(p, t, in), p.End())
}

func (a *app) printTemplate(t *xdrjson.Type) error {
	template, err := xdrjson.Template(t)
	if err != nil {
		return err
	}
	p := xdrjson.NewPrinter(a.stdout, !a.json)
	p.Add(template)
	return p.End()
}
