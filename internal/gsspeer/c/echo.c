/*
 * An echo server and its clients, as nfs@localhost on 127.0.0.1. Each line of
 * input is a request, and gets one line: its results, or "error" and a cause.
 *
 *	serve PORT                                on TCP and UDP
 *	dial NETWORK PORT FLAVOR SIZE CALLERS [mutual]
 *	run NANOSECONDS                           prints the calls made and the time taken
 *
 * FLAVOR is 1 for AUTH_SYS, or one of RFC 2623's for Kerberos. A client handle
 * carries one call at a time, so each caller is a thread with a socket and a
 * context of its own. Both ends decode into memory that they keep.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <rpc/rpc.h>
#include <rpc/auth_gss.h>
#include <rpc/rpcsec_gss.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PROGRAM = 0x20000655, VERSION = 1, ECHO = 1, KRB5 = 390003, MAX_SIZE = 60000, MAX_CALLERS = 64 };

struct blob {
	char *data;
	unsigned size;
};

static bool_t xdr_blob(XDR *x, struct blob *b) { return xdr_bytes(x, &b->data, &b->size, MAX_SIZE); }

static unsigned buffer_size(int udp) { return udp ? 63 << 10 : 256 << 10; }

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

static void dispatch(struct svc_req *request, SVCXPRT *transport)
{
	static char room[MAX_SIZE];
	struct blob b = {room};
	if (request->rq_proc != ECHO)
		svcerr_noproc(transport);
	else if (!svc_getargs(transport, (xdrproc_t)xdr_blob, &b))
		svcerr_decode(transport);
	else
		svc_sendreply(transport, (xdrproc_t)xdr_blob, &b);
}

static void *run_server(void *unused)
{
	svc_run();
	return NULL;
}

static const char *serve(int port)
{
	if (!rpc_gss_set_svc_name("nfs@localhost", "kerberos_v5", 0, PROGRAM, VERSION))
		return "cannot get the server's credentials";
	for (int udp = 0; udp < 2; udp++) {
		struct sockaddr_in addr = loopback(port);
		int fd = socket(AF_INET, udp ? SOCK_DGRAM : SOCK_STREAM, 0), on = !udp;
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
		if (bind(fd, (struct sockaddr *)&addr, sizeof addr) || (!udp && listen(fd, 2 * MAX_CALLERS)))
			return "cannot listen";
		SVCXPRT *transport = (udp ? svc_dg_create : svc_vc_create)(fd, buffer_size(udp), buffer_size(udp));
		if (!transport || !svc_reg(transport, PROGRAM, VERSION, dispatch, NULL))
			return "cannot serve";
	}
	pthread_t thread;
	return pthread_create(&thread, NULL, run_server, NULL) ? "cannot start a thread" : NULL;
}

static struct caller {
	CLIENT *client;
	struct blob result;
	long calls;
	enum clnt_stat status;
} callers[MAX_CALLERS];

static char payload[MAX_SIZE];
static struct blob sent = {payload};
static int caller_count;
static long long deadline;
static pthread_barrier_t barrier;

static long long now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static void *repeat(void *arg)
{
	for (struct caller *c = arg;;) {
		pthread_barrier_wait(&barrier);
		for (c->calls = 0; !c->status && (c->calls == 0 || now() < deadline); c->calls++)
			c->status = clnt_call(c->client, ECHO, (xdrproc_t)xdr_blob, &sent, (xdrproc_t)xdr_blob, &c->result, ((struct timeval){10, 0}));
		pthread_barrier_wait(&barrier);
	}
}

static AUTH *authenticate(CLIENT *client, int flavor, int mutual)
{
	if (flavor == AUTH_SYS)
		return authunix_create_default();
	rpc_gss_options_req_t options = {.req_flags = mutual ? GSS_C_MUTUAL_FLAG : 0};
	return rpc_gss_seccreate(client, "nfs@localhost", "kerberos_v5", rpcsec_gss_svc_none + flavor - KRB5, NULL, &options, NULL);
}

static const char *dial(int udp, int port, int flavor, int count, int mutual)
{
	if (count > MAX_CALLERS || sent.size > MAX_SIZE)
		return "too large";
	pthread_barrier_init(&barrier, NULL, count + 1);
	for (; caller_count < count; caller_count++) {
		struct caller *c = &callers[caller_count];
		struct sockaddr_in addr = loopback(port);
		int fd = socket(AF_INET, udp ? SOCK_DGRAM : SOCK_STREAM, 0), on = 1;
		if (connect(fd, (struct sockaddr *)&addr, sizeof addr))
			return "cannot connect";
		if (!udp)
			setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
		struct netbuf server = {sizeof addr, sizeof addr, &addr};
		c->client = (udp ? clnt_dg_create : clnt_vc_create)(fd, &server, PROGRAM, VERSION, buffer_size(udp), buffer_size(udp));
		if (!c->client || !(c->client->cl_auth = authenticate(c->client, flavor, mutual)))
			return "cannot create a client";
		c->result.data = malloc(MAX_SIZE);
		pthread_t thread;
		if (pthread_create(&thread, NULL, repeat, c))
			return "cannot start a thread";
	}
	return NULL;
}

static const char *run(long long span)
{
	long long start = now();
	deadline = start + span;
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	long long elapsed = now() - start;
	long calls = 0;
	for (struct caller *c = callers; c < callers + caller_count; c++) {
		if (c->status)
			return clnt_sperrno(c->status);
		if (c->result.size != sent.size || memcmp(c->result.data, payload, sent.size))
			return "wrong result";
		calls += c->calls;
	}
	printf("%ld %lld", calls, elapsed);
	return NULL;
}

static const char *answer(const char *request)
{
	char network[4];
	int port, flavor, count;
	long long span;
	if (sscanf(request, "serve %d", &port) == 1)
		return serve(port);
	if (sscanf(request, "dial %3s %d %d %u %d", network, &port, &flavor, &sent.size, &count) == 5)
		return dial(strcmp(network, "udp") == 0, port, flavor, count, strstr(request, "mutual") != NULL);
	return sscanf(request, "run %lld", &span) == 1 && caller_count > 0 ? run(span) : "bad request";
}

int main(void)
{
	/* Without this, a client that hangs up would end the server. */
	signal(SIGPIPE, SIG_IGN);
	for (int i = 0; i < MAX_SIZE; i++)
		payload[i] = i % 251;
	for (char line[128]; fgets(line, sizeof line, stdin);) {
		const char *error = answer(line);
		printf(error ? "error %s\n" : "\n", error);
		fflush(stdout);
	}
	for (int i = 0; i < caller_count; i++)
		auth_destroy(callers[i].client->cl_auth);
	_exit(0); /* libraries' destructors would race with the server's thread */
}
