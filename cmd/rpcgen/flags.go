package main

import (
	"errors"
	"fmt"
	"go/token"
	"os"
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/rpcgen"
)

const usage = `usage: rpcgen [flags] FILE.x...
       rpcgen [-specialize] [-x] -type NAME,NAME [-o FILE]

rpcgen writes one Go file with the constants, types, codecs, clients and
servers that the .x files declare. Flags may precede or follow the files.

  -specialize      generate faster code for the same types and bytes
  -o FILE          write FILE, or standard output for - (default NAME_xdr.go)
  -package NAME    name the package (default: that of the output's folder)
  -D NAME[=VALUE]  define a macro, or supply a constant from a C header
  -I DIR           search DIR for #include and import
  -import FILE.x=PATH
                   take the types of FILE.x from the Go package PATH
  -type NAME,NAME  read these types from the Go package in this folder, in place
                   of .x files; an interface marked //rpc:program is a service
  -x               with -type, print a .x file for C rpcgen (so does -o FILE.x)
  -version         print the version

These write one part, to standard output unless -o is given:

  -h   constants and types      -c   codecs
  -l   clients                  -m   servers
  -Sc  a sample client          -Ss  a sample server

  -a   write NAME_xdr.go, and samples in NAME_client and NAME_server

-C, -M and -N are accepted, and always on.
`

// cFlags holds what to do in place of each flag that only C rpcgen has.
var cFlags = map[string]string{
	"5":  "leave it out; the output suits every system",
	"A":  "leave it out; a server always handles calls concurrently",
	"b":  "leave it out; the output suits every system",
	"i":  "use -specialize for inline code",
	"k":  "leave it out; there is one dialect of Go",
	"K":  "call Shutdown on the rpc.Server when it should stop",
	"L":  "give the rpc.Server a logger that writes to syslog",
	"n":  "pass a listener to the rpc.Server's Serve or ServePacket; -Ss shows how",
	"s":  "pass a listener to the rpc.Server's Serve or ServePacket; -Ss shows how",
	"Sm": "add the line //go:generate go tool rpcgen FILE.x to a Go file, in place of a Makefile",
	"t":  "use the rpc.Proc that is generated for each procedure",
	"T":  "use the rpc.Proc that is generated for each procedure",
	"Y":  "leave it out; the preprocessor is built in",
}

// A command is a parsed command line.
type command struct {
	rpcgen.Options
	inputs        []string
	types         []string
	export        bool // -x
	output        string
	sample        *sample // -Sc or -Ss
	all           bool
	help, version bool
}

// parseArgs reads a command line. Package flag cannot: C rpcgen's users write
// -DNAME and -NMC, and put flags after files.
func parseArgs(args []string) (*command, error) {
	c := &command{Options: rpcgen.Options{Defines: map[string]string{}, Imports: map[string]string{}}}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			c.inputs = append(c.inputs, args...)
			break
		}
		if !strings.HasPrefix(arg, "-") {
			c.inputs = append(c.inputs, arg)
			continue
		}
		name, value, hasValue := splitFlag(arg)
		var err error
		switch name {
		case "o", "type", "package", "import", "D", "I":
			if !hasValue && len(args) > 0 && (args[0] == "-" || !strings.HasPrefix(args[0], "-")) {
				value, args = args[0], args[1:]
			}
			err = c.setValue(name, value)
		case "specialize":
			if c.Specialize = true; hasValue {
				c.Specialize, err = strconv.ParseBool(value)
			}
			if err != nil {
				err = errors.New("-specialize can be set only to true or false")
			}
		case "x":
			c.export = true
		case "help", "?":
			c.help = true
		case "version":
			c.version = true
		default:
			err = c.setLetters(arg)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, c.validate()
}

// splitFlag parts -name=value, --name=value, -Dvalue and -Ivalue.
func splitFlag(arg string) (name, value string, hasValue bool) {
	name = strings.TrimPrefix(arg[1:], "-")
	if len(name) > 1 && (name[0] == 'D' || name[0] == 'I') {
		return name[:1], strings.TrimPrefix(name[1:], "="), true
	}
	return strings.Cut(name, "=")
}

func (c *command) setValue(flag, value string) error {
	if info, err := os.Stat(value); flag == "I" && (value == "" || err == nil && !info.IsDir()) {
		return errors.New("-I needs a folder to search; to run under inetd, as C rpcgen's -I does, serve the socket from net.FileListener")
	}
	if value == "" {
		return fmt.Errorf("-%s needs a value", flag)
	}
	switch key, rest, hasRest := strings.Cut(value, "="); flag {
	case "o":
		c.output = value
	case "type":
		for name := range strings.SplitSeq(value, ",") {
			if name = strings.TrimSpace(name); !token.IsIdentifier(name) {
				return fmt.Errorf("-type needs names of Go types, separated by commas, not %q", value)
			}
			c.types = append(c.types, name)
		}
	case "package":
		c.Package = value
	case "I":
		c.IncludeDirs = append(c.IncludeDirs, value)
	case "D":
		if !hasRest {
			rest = "1"
		}
		c.Defines[key] = rest
	case "import":
		if key == "" || rest == "" {
			return errors.New("-import needs FILE.x=PATH, where PATH is the import path of a Go package")
		}
		c.Imports[key] = rest
	}
	return nil
}

// setLetters applies C rpcgen's one-letter flags, which may share a dash.
func (c *command) setLetters(arg string) error {
	letters := arg[1:]
	if letters == "" {
		return errors.New("name the input file; for standard input, name /dev/stdin")
	}
	var refused error
	for letters != "" {
		flag := letters[:1]
		if flag == "S" && len(letters) > 1 {
			flag = letters[:2]
		}
		letters = letters[len(flag):]
		switch flag {
		case "h":
			c.Parts |= rpcgen.Types
		case "c":
			c.Parts |= rpcgen.Codecs
		case "l":
			c.Parts |= rpcgen.Client
		case "m":
			c.Parts |= rpcgen.Server
		case "Sc", "Ss":
			s := map[string]*sample{"Sc": sampleClient, "Ss": sampleServer}[flag]
			if c.sample != nil && c.sample != s {
				return errors.New("-Sc and -Ss cannot share one output; use -a for both")
			}
			c.sample = s
		case "a":
			c.all = true
		case "C", "M", "N":
		default:
			instead, ok := cFlags[flag]
			if ok && refused == nil {
				refused = fmt.Errorf("-%s has no meaning for Go: %s", flag, instead)
			}
			if !ok && (refused == nil || strings.Trim(flag+letters, "-0123456789") != "") {
				return fmt.Errorf("unknown flag %q", arg)
			}
		}
	}
	return refused
}

func (c *command) validate() error {
	c.help = c.help || len(c.inputs)+len(c.types) == 0 && c.Parts == rpcgen.Types
	switch {
	case c.help, c.version:
	case len(c.types) > 0:
		return c.validateTypes()
	case c.export:
		return errors.New("-x needs -type")
	case len(c.inputs) == 0:
		return errors.New("no input files")
	case c.all && (c.Parts != 0 || c.sample != nil || c.output == "-"):
		return errors.New("-a writes several files, so it does not go with -h, -c, -l, -m, -Sc, -Ss or -o -")
	case c.sample != nil && c.Parts != 0:
		return errors.New("a sample is a file of its own, so -Sc and -Ss do not go with -h, -c, -l or -m")
	}
	return nil
}
