/*
 * Decodes values with libtirpc and encodes them again.
 *
 * A request on standard input is the index of a type in types.inc, a length
 * and that many bytes. A reply is a length and that many bytes, or REFUSED.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "spec.h"

#define REFUSED 0xffffffff
#define TYPE(name) {(xdrproc_t)xdr_##name, sizeof(name)},

static const struct {
	xdrproc_t codec;
	size_t size;
} types[] = {
#include "types.inc"
};

int main(void)
{
	uint32_t head[2];
	while (fread(head, sizeof head, 1, stdin) == 1) {
		uint32_t type = ntohl(head[0]), len = ntohl(head[1]);
		char *in = malloc(len + 1), *out = malloc(len + 1);
		void *value = calloc(1, types[type].size + 1);
		if (fread(in, 1, len, stdin) != len)
			return 1;

		XDR decoder, encoder;
		xdrmem_create(&decoder, in, len, XDR_DECODE);
		xdrmem_create(&encoder, out, len, XDR_ENCODE);
		bool_t ok = types[type].codec(&decoder, value) && types[type].codec(&encoder, value);

		uint32_t reply = htonl(ok ? xdr_getpos(&encoder) : REFUSED);
		fwrite(&reply, sizeof reply, 1, stdout);
		if (ok) {
			fwrite(out, 1, xdr_getpos(&encoder), stdout);
			xdr_free(types[type].codec, value);
		}
		free(value);
		free(out);
		free(in);
	}
	return 0;
}
