package idl

import (
	"strings"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// predeclaredSource declares what libtirpc's headers give to C programs, for
// the files that use it without declaring it.
const predeclaredSource = `
const AUTH_NONE = 0;
const AUTH_NULL = 0;
const AUTH_SYS = 1;
const AUTH_UNIX = 1;
const AUTH_SHORT = 2;
const AUTH_DH = 3;
const AUTH_DES = 3;
const RPCSEC_GSS = 6;
const MAX_AUTH_BYTES = 400;
const MAX_NETOBJ_SZ = 1024;
const MAXNETNAMELEN = 255;

// A counted string of bytes.
typedef opaque netobj<1024>;

// One block of the DES cipher.
typedef opaque des_block[8];

// A transport address, with the size of the buffer that holds it.
struct netbuf {
	unsigned int maxlen;
	opaque buf<>;
};

// The body of an AUTH_SYS credential (RFC 5531, appendix A).
struct authsys_parms {
	unsigned int stamp;
	string machinename<255>;
	unsigned int uid;
	unsigned int gid;
	unsigned int gids<16>;
};

typedef authsys_parms authunix_parms;
`

// parsePredeclared returns the declarations in predeclaredSource by name.
func parsePredeclared(pp *preprocessor) map[string]decl {
	p := newParser(pp, pp.newScanner("", predeclaredSource).next)
	p.file()
	byName := map[string]decl{}
	for _, d := range p.decls {
		byName[d.declared().name] = d
	}
	return byName
}

// basicTypes holds the predeclared names that need no definition.
var basicTypes = func() map[string]schema.Type {
	types := map[string]schema.Type{}
	add := func(t schema.Type, names string) {
		for name := range strings.FieldsSeq(names) {
			types[name] = t
		}
	}
	add(schema.Type{Kind: schema.Int32, CBits: 8}, "int8_t")
	add(schema.Type{Kind: schema.Int32, CBits: 16}, "int16_t")
	add(schema.Type{Kind: schema.Int32}, "int32_t enum_t")
	add(schema.Type{Kind: schema.Int64}, "int64_t quad_t longlong_t")
	add(schema.Type{Kind: schema.Uint32, CBits: 8}, "uint8_t u_int8_t u_char uchar_t")
	add(schema.Type{Kind: schema.Uint32, CBits: 16}, "uint16_t u_int16_t u_short ushort ushort_t")
	add(schema.Type{Kind: schema.Uint32, CBits: 32}, "u_long ulong ulong_t")
	add(schema.Type{Kind: schema.Uint32}, "uint32_t u_int32_t u_int uint uint_t rpcprog_t rpcvers_t rpcproc_t rpcprot_t rpcport_t")
	add(schema.Type{Kind: schema.Uint64}, "uint64_t u_int64_t u_quad_t u_longlong_t u_hyper")
	add(schema.Type{Kind: schema.Bool}, "bool bool_t")
	add(schema.Type{Kind: schema.Quadruple}, "quadruple")
	add(schema.Type{Kind: schema.String, Len: schema.Value{N: schema.Unbounded}}, "wrapstring utf8string")
	return types
}()
