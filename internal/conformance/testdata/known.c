/* Prints the name and the encoding of values that known_test.go also builds. */
#include <stdio.h>
#include <stdlib.h>

#include "spec.h"

#define SHOW(type, ...) show(#type, (xdrproc_t)xdr_##type, &(type){__VA_ARGS__})
#define ARRAY(type, ...) {sizeof((type[]){__VA_ARGS__}) / sizeof(type), (type[]){__VA_ARGS__}}

static void show(const char *name, xdrproc_t codec, void *value)
{
	static unsigned char buf[4096];
	XDR encoder;
	xdrmem_create(&encoder, (char *)buf, sizeof buf, XDR_ENCODE);
	if (!codec(&encoder, value))
		exit(1);
	printf("%s ", name);
	for (u_int i = 0; i < xdr_getpos(&encoder); i++)
		printf("%02x", buf[i]);
	printf("\n");
}

int main(void)
{
	SHOW(scalars, .i = -2, .u = 4000000000u, .h = -5000000000, .uh = 0xfedcba9876543210,
	     .f = 1.5f, .d = -0.1, .yes = TRUE, .tint = BLUE, .edge = LOWEST);
	SHOW(c_scalars, .c = 100, .uc = 200, .s = -300, .us = 60000, .l = -70000, .ul = 3000000000u,
	     .bare = 7, .named = 8, .wide = -9, .uwide = 10, .letters = {'x', 'd', 'r'},
	     .shorts = ARRAY(short, -1, 2), .object = {2, "no"}, .key = {.c = "8 bytes!"});
	SHOW(counted, ELEVENTH);
	SHOW(padded, .one = "a", .two = "bc", .three = "def", .four = "ghij", .five = "klmno",
	     .long_odd = {[0] = 1, [130] = 2}, .after = 3);
	SHOW(byte_strings, .name = "caf\xe9", .data = {3, "\0\1\2"}, .between = 5,
	     .bounded = "seventeen letters", .small = {5, "12345"}, .nothing = "", .named = "n", .after = -1);
	SHOW(attributes, .kind = GREEN, .mode = 0644, .size = 1ull << 40, .hidden = TRUE, .id = "handle 1",
	     .times = {{1, 2}, {3, 4}, {5, 6}}, .extent = {7, 8});
	SHOW(matrix, {1, 2, 3}, {4, 5, 6}, {7, 8, 9});
	SHOW(fixed_hypers, .misalign = 1, .n1 = {2}, .n3 = {3, 4, 5}, .n33 = {[0] = 1ll << 32, [32] = -6});
	SHOW(number_arrays, .i = ARRAY(int, -1, 2, -3, 4, -5, 6, -7, 8, -9), .u = ARRAY(u_int, 0x01020304),
	     .h = ARRAY(quad_t, 1, -2, 3ll << 32, 4, 5), .uh = ARRAY(u_quad_t, 0x0102030405060708),
	     .f = ARRAY(float, 0.25f, -8), .d = ARRAY(double, 1e100, -2.5), .b = ARRAY(bool_t, TRUE, FALSE),
	     .c = ARRAY(color, BLUE, RED), .named = ARRAY(int, 11), .flags = ARRAY(bool_t, FALSE, TRUE));
	SHOW(uniform_arrays, .p = ARRAY(pair, {1, 2}, {3, 4}), .w = ARRAY(words, {-5, 6, 7.5f}),
	     .l = ARRAY(longs, {-8, 9.5, 10}), .s = ARRAY(single, {11}), .t = ARRAY(triple, {12, 13, 14}),
	     .n = ARRAY(nested_words, {{15, 16}, 17, {18, 19, 20}, {21, 22, 23}}));
	SHOW(mixed_arrays, .we = ARRAY(words_with_enum, {1, GREEN}), .wb = ARRAY(words_with_bool, {2, TRUE}),
	     .wo = ARRAY(words_with_bytes, {3, "abcd"}), .m = ARRAY(mixed, {4, 5}, {6, 7}),
	     .md = ARRAY(mixed_dense, {8, 9, 10}), .mt = ARRAY(mixed_tail, {11.5, 12.5f}));
	SHOW(optionals, .i = &(int){0}, .t = &(text){"there"}, .p = &(pair){1, 2}, .named = &(int){3},
	     .twice = &(maybe_pair){NULL}, .two = {NULL, &(pair){4, 5}}, .many = ARRAY(maybe_int, &(int){6}, NULL));

	SHOW(by_enum, GREEN, {.name = "abc"});
	SHOW(by_bool, FALSE);
	SHOW(by_int, -1, {.stacked = {1, 2}});
	SHOW(by_int, 99, {.other = "default"});
	SHOW(by_unsigned, 0xffffffff, {.top = 2.0});
	SHOW(many_arms, 9, {.numbers = ARRAY(double, 1.5, -3)});

	SHOW(directory, &(entry){1, "one", {FALSE}, &(entry){2, "two", {FALSE}}}, TRUE);
	SHOW(groups, &(group){"odd", &(int_node){1, &(int_node){3}}, &(group){"none"}});
	SHOW(route, .first = {1, &(hop){2}}, .alternatives = ARRAY(hop, {3}), .detour = &(hop){4}, .after = 5);
	SHOW(lonely, "a", &(lonely){"b"});
	SHOW(tree, &(tree){NULL, 1, NULL}, 2, &(tree){&(tree){NULL, 3, NULL}, 4, NULL});
	return 0;
}
