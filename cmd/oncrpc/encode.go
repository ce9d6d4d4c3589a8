package main

import (
	"encoding/base64"
	"encoding/hex"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/xdrjson"
)

func (a *app) encodeCommand() *cobra.Command {
	c := converter{app: a}
	var template bool
	cmd := &cobra.Command{
		Use:   "encode [-x SPEC.x] TYPE [FILE]",
		Short: "Convert JSON to XDR",
		Long: `Convert one JSON value, from FILE or standard input, to XDR on standard output.
The types of portmap, MOUNT, NFS and NIS need no -x.`,
		Example: `  oncrpc encode -x file.x --template file > file.json
  oncrpc encode -x file.x file file.json > saved.xdr
  echo '{"prog": 100003, "vers": 3, "prot": 6, "port": 2049}' | oncrpc encode --hex mapping`,
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := c.findType(args[0])
			switch {
			case err != nil:
				return err
			case template:
				return a.printTemplate(t)
			case !c.hex && !c.base64 && isTerminal(a.stdout):
				return usagef("XDR is binary: redirect the output, or give --hex or --base64")
			}
			in, err := a.readInput(cmd.Context(), args[1:])
			if err != nil {
				return err
			}
			out, err := xdrjson.Encode(t, in)
			switch {
			case err != nil:
				return err
			case c.hex:
				out = append(hex.AppendEncode(nil, out), '\n')
			case c.base64:
				out = append(base64.StdEncoding.AppendEncode(nil, out), '\n')
			}
			_, err = a.stdout.Write(out)
			return err
		},
	}
	c.addTo(cmd)
	cmd.Flags().BoolVar(&template, "template", false, "print a value of TYPE to edit, and encode nothing")
	return cmd
}
