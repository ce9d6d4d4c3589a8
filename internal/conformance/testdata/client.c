/*
 * Usage: client tcp|udp PORT
 *
 * Calls a server of service.x on the loopback address and checks its answers.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spec.h"

#define CHECK(condition)                                                     \
	do {                                                                 \
		if (!(condition)) {                                          \
			printf("client.c:%d: %s\n", __LINE__, #condition);   \
			exit(1);                                             \
		}                                                            \
	} while (0)

static int tcp, port;

static CLIENT *dial(rpcprog_t prog, rpcvers_t vers)
{
	struct sockaddr_in addr = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	struct netbuf to = {sizeof addr, sizeof addr, &addr};
	int fd = socket(AF_INET, tcp ? SOCK_STREAM : SOCK_DGRAM, 0);
	CHECK(connect(fd, (struct sockaddr *)&addr, sizeof addr) == 0);
	/* Small TCP buffers split every long call into many fragments. */
	CLIENT *c = tcp ? clnt_vc_create(fd, &to, prog, vers, 512, 512) : clnt_dg_create(fd, &to, prog, vers, 60000, 60000);
	CHECK(c);
	return c;
}

static struct rpc_err last_error(CLIENT *c)
{
	struct rpc_err err;
	clnt_geterr(c, &err);
	return err;
}

/* call_bare calls a procedure with no arguments, whatever it expects. */
static struct rpc_err call_bare(CLIENT *c, rpcproc_t proc)
{
	struct timeval patience = {60};
	clnt_call(c, proc, (xdrproc_t)xdr_void, NULL, (xdrproc_t)xdr_void, NULL, patience);
	return last_error(c);
}

static void check_reverse(CLIENT *c, int n)
{
	ints numbers = {n, calloc(n, sizeof(int))};
	for (int i = 0; i < n; i++)
		numbers.ints_val[i] = i * 1001 - 7;
	ints *reversed = reverse_2(numbers, c);
	CHECK(reversed && reversed->ints_len == n);
	for (int i = 0; i < n; i++)
		CHECK(reversed->ints_val[n - 1 - i] == i * 1001 - 7);
}

static void check_results(CLIENT *v1, CLIENT *v2)
{
	CHECK(call_bare(v1, NULLPROC).re_status == RPC_SUCCESS);
	CHECK(nothing_2(v2));
	int *difference = subtract_1(3, 10, v1);
	CHECK(difference && *difference == -7);
	difference = subtract_2(3, 10, v2);
	CHECK(difference && *difference == 7);

	check_reverse(v2, 0);
	check_reverse(v2, 21);
	check_reverse(v2, tcp ? 300000 : 2000);

	entry second = {2, "second", {TRUE, {{.kind = BLUE, .size = 1ull << 40}}}};
	directory *dir = echo_directory_2((directory){&(entry){1, "first", {FALSE}, &second}, TRUE}, v2);
	CHECK(dir && dir->eof && dir->entries->id == 1 && !dir->entries->attrs.present);
	entry *last = dir->entries->next;
	CHECK(!strcmp(last->name, "second") && last->attrs.by_bool_u.value.size == 1ull << 40 && !last->next);

	char **description = describe_2("odd", -5000000000, (pair){1, 2}, v2);
	CHECK(description && !strcmp(*description, "odd -5000000000 1 2"));

	int_list *list = count_to_2(1000, v2);
	CHECK(list);
	int count = 0;
	for (int_node *node = *list; node; node = node->next)
		CHECK(node->value == ++count);
	CHECK(count == 1000);
}

static void check_credentials(CLIENT *c)
{
	CHECK(!who_am_i_2(c) && last_error(c).re_status == RPC_AUTHERROR && last_error(c).re_why == AUTH_TOOWEAK);
	c->cl_auth = authunix_create("machine", 1000, 100, 2, (gid_t[]){4, 27});
	identity *who = who_am_i_2(c);
	CHECK(who && who->uid == 1000 && who->gid == 100 && !strcmp(who->machine, "machine"));
	CHECK(who->gids.gids_len == 2 && who->gids.gids_val[0] == 4 && who->gids.gids_val[1] == 27);
}

static void check_statuses(CLIENT *c)
{
	CHECK(!fail_2(c) && last_error(c).re_status == RPC_SYSTEMERROR);
	CHECK(call_bare(c, 99).re_status == RPC_PROCUNAVAIL);
	CHECK(call_bare(c, REVERSE).re_status == RPC_CANTDECODEARGS);
	CHECK(call_bare(dial(CONFORM_PROG + 1, 1), NULLPROC).re_status == RPC_PROGUNAVAIL);
	struct rpc_err err = call_bare(dial(CONFORM_PROG, 3), NULLPROC);
	CHECK(err.re_status == RPC_PROGVERSMISMATCH && err.re_vers.low == 1 && err.re_vers.high == 2);
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	tcp = !strcmp(argv[1], "tcp");
	port = atoi(argv[2]);
	CLIENT *v1 = dial(CONFORM_PROG, CONFORM_V1), *v2 = dial(CONFORM_PROG, CONFORM_V2);
	check_statuses(v2);
	check_results(v1, v2);
	check_credentials(v2);
	return 0;
}
