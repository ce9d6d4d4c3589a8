/*
 * Times C rpcgen's codecs for the types in types.inc. It answers the same
 * requests as Table.Serve in package loop.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spec_xdr.c"
#include "usage.h"

enum op { DO_ENCODE, DO_MARSHAL, DO_DECODE, DO_FRESH };

static char *wire, *buffer;
static unsigned wire_len;

/*
 * One stream is rewound for every turn, and the codec is called directly. A
 * fresh decode frees the last value, as Go's collector must. A new buffer is
 * copied out once, to be checked.
 */
#define TYPE(T)                                                                \
	static bool_t loop_##T(enum op op, long n, void *value)                \
	{                                                                      \
		XDR x, release = {.x_op = XDR_FREE};                           \
		bool_t ok = TRUE;                                              \
		switch (op) {                                                  \
		case DO_ENCODE:                                                \
			xdrmem_create(&x, buffer, wire_len, XDR_ENCODE);       \
			while (n-- && ok)                                      \
				ok = XDR_SETPOS(&x, 0) && xdr_##T(&x, value);  \
			break;                                                 \
		case DO_MARSHAL:                                               \
			while (n-- && ok) {                                    \
				char *out = malloc(wire_len);                  \
				xdrmem_create(&x, out, wire_len, XDR_ENCODE);  \
				ok = xdr_##T(&x, value);                       \
				if (n == 0)                                    \
					memcpy(buffer, out, wire_len);         \
				free(out);                                     \
			}                                                      \
			break;                                                 \
		case DO_DECODE:                                                \
			xdrmem_create(&x, wire, wire_len, XDR_DECODE);         \
			while (n-- && ok)                                      \
				ok = XDR_SETPOS(&x, 0) && xdr_##T(&x, value);  \
			break;                                                 \
		case DO_FRESH:                                                 \
			xdrmem_create(&x, wire, wire_len, XDR_DECODE);         \
			while (n-- && ok) {                                    \
				if (owns_memory)                               \
					xdr_##T(&release, value);              \
				memset(value, 0, sizeof(T));                   \
				ok = XDR_SETPOS(&x, 0) && xdr_##T(&x, value);  \
			}                                                      \
		}                                                              \
		return ok && XDR_GETPOS(&x) == wire_len;                       \
	}

/* False for a type without pointers, which nobody would pass to xdr_free. */
static bool_t owns_memory;

#include "types.inc"
#undef TYPE

#define TYPE(T) {#T, loop_##T, (xdrproc_t)xdr_##T, sizeof(T)},
static const struct type {
	const char *name;
	bool_t (*loop)(enum op, long, void *);
	xdrproc_t codec;
	size_t size;
} types[] = {
#include "types.inc"
};

static const struct type *type;
static enum op op;
static void *value;

/* has_pointers tells by whether freeing the value changes it. */
static bool_t has_pointers(void)
{
	void *before = memcpy(malloc(type->size), value, type->size);
	xdr_free(type->codec, value);
	bool_t changed = memcmp(before, value, type->size) != 0;
	free(before);
	return changed;
}

static void open_message(const char *name, const char *op_name, const char *hex)
{
	if (type)
		xdr_free(type->codec, value);
	type = NULL;
	for (size_t i = 0; i < sizeof types / sizeof *types; i++)
		if (strcmp(types[i].name, name) == 0)
			type = &types[i];
	if (!type) {
		puts("false");
		return;
	}
	/* libtirpc cannot alias, so in those rows it copies. */
	op = strcmp(op_name, "encode") == 0 ? DO_ENCODE
	   : strcmp(op_name, "marshal") == 0 ? DO_MARSHAL
	   : strstr(op_name, "fresh") ? DO_FRESH : DO_DECODE;

	free(wire), free(buffer), free(value);
	wire_len = strlen(hex) / 2;
	wire = aligned_alloc(64, (wire_len + 63) & ~63u);
	buffer = aligned_alloc(64, (wire_len + 63) & ~63u);
	value = calloc(1, type->size);
	for (unsigned i = 0; i < wire_len; i++)
		wire[i] = strtol((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);

	bool_t ok = type->loop(DO_DECODE, 1, value);
	owns_memory = has_pointers();
	puts(ok && type->loop(DO_FRESH, 1, value) ? "true" : "error cannot decode");
}

static void run(long n)
{
	memset(buffer, 0, wire_len);
	long long cpu = CPU(), start = NOW();
	bool_t ok = type->loop(op, n, value);
	long long elapsed = NOW() - start;
	cpu = CPU() - cpu;
	if (ok && op >= DO_DECODE)
		ok = type->loop(DO_ENCODE, 1, value);
	if (ok && memcmp(buffer, wire, wire_len) == 0)
		printf("%lld %lld -1 -1\n", elapsed, cpu);
	else
		puts("error the bytes differ");
}

int main(void)
{
	char *line = NULL;
	size_t room = 0;
	while (getline(&line, &room, stdin) > 0) {
		char *words[4] = {strtok(line, " \n")};
		for (int i = 1; i < 4; i++)
			words[i] = strtok(NULL, " \n");
		if (words[3])
			open_message(words[1], words[2], words[3]);
		else if (words[1] && type)
			run(atol(words[1]));
		else
			puts("error bad request");
		fflush(stdout);
	}
	return 0;
}
