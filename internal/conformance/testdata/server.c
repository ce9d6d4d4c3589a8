/*
 * Serves service.x on TCP and UDP ports of the loopback address. It prints the
 * two ports, and exits when its standard input ends.
 */
#include <arpa/inet.h>
#include <sys/select.h>
#include <stdio.h>
#include <stdlib.h>

#include "spec.h"

void conform_prog_1(struct svc_req *, SVCXPRT *);
void conform_prog_2(struct svc_req *, SVCXPRT *);

int *subtract_1_svc(int a, int b, struct svc_req *req)
{
	static int difference;
	difference = a - b;
	return &difference;
}

/* Version 2 takes its arguments the other way round. */
int *subtract_2_svc(int a, int b, struct svc_req *req) { return subtract_1_svc(b, a, req); }

void *nothing_2_svc(struct svc_req *req) { return req; }

ints *reverse_2_svc(ints numbers, struct svc_req *req)
{
	static ints result;
	int *n = numbers.ints_val;
	for (int i = 0, j = numbers.ints_len - 1; i < j; i++, j--) {
		int first = n[i];
		n[i] = n[j];
		n[j] = first;
	}
	result = numbers;
	return &result;
}

directory *echo_directory_2_svc(directory dir, struct svc_req *req)
{
	static directory result;
	result = dir;
	return &result;
}

char **describe_2_svc(char *name, quad_t size, pair p, struct svc_req *req)
{
	static char buf[256], *result = buf;
	snprintf(buf, sizeof buf, "%s %lld %d %d", name, (long long)size, p.a, p.b);
	return &result;
}

identity *who_am_i_2_svc(struct svc_req *req)
{
	static identity who;
	if (req->rq_cred.oa_flavor != AUTH_SYS) {
		svcerr_weakauth(req->rq_xprt);
		return NULL;
	}
	struct authunix_parms *cred = (void *)req->rq_clntcred;
	who = (identity){cred->aup_uid, cred->aup_gid, {cred->aup_len, cred->aup_gids}, cred->aup_machname};
	return &who;
}

int_list *count_to_2_svc(u_int n, struct svc_req *req)
{
	static int_list list;
	xdr_free((xdrproc_t)xdr_int_list, &list);
	for (; n > 0; n--) {
		int_node *node = malloc(sizeof *node);
		*node = (int_node){n, list};
		list = node;
	}
	return &list;
}

void *fail_2_svc(struct svc_req *req)
{
	svcerr_systemerr(req->rq_xprt);
	return NULL;
}

static void serve(int type)
{
	struct sockaddr_in addr = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t len = sizeof addr;
	int fd = socket(AF_INET, type, 0);
	if (bind(fd, (struct sockaddr *)&addr, len) || getsockname(fd, (struct sockaddr *)&addr, &len) ||
	    (type == SOCK_STREAM && listen(fd, 16))) {
		perror("listen");
		exit(1);
	}
	/* Small TCP buffers split every long reply into many fragments. */
	SVCXPRT *transport = type == SOCK_STREAM ? svc_vc_create(fd, 512, 512) : svc_dg_create(fd, 60000, 60000);
	if (!transport || !svc_reg(transport, CONFORM_PROG, CONFORM_V1, conform_prog_1, NULL) ||
	    !svc_reg(transport, CONFORM_PROG, CONFORM_V2, conform_prog_2, NULL))
		exit(1);
	printf("%d\n", ntohs(addr.sin_port));
}

int main(void)
{
	serve(SOCK_STREAM);
	serve(SOCK_DGRAM);
	fflush(stdout);
	for (;;) {
		fd_set ready = svc_fdset;
		FD_SET(0, &ready);
		if (select(FD_SETSIZE, &ready, NULL, NULL, NULL) < 0)
			continue;
		if (FD_ISSET(0, &ready))
			return 0;
		svc_getreqset(&ready);
	}
}
