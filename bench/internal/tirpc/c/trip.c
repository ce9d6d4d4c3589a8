/*
 * One end of the libtirpc stack. It answers the same requests as Worker in
 * package trip.
 *
 * Both ends decode into memory that they keep, where rpcgen's stubs would
 * allocate for each call. A client handle carries one call at a time, so each
 * caller is a thread with a socket of its own. The server is svc_run.
 */
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spec_xdr.c"
#include "usage.h"

enum { PAYLOAD = 1 << 20, MAX_INTS = 2000, MAX_CALLERS = 64 };

/* The size of libtirpc's buffers: the most that it allows on a stream. */
static unsigned buffer_size(int udp) { return udp ? 16 << 10 : 256 << 10; }

static char payload[PAYLOAD];
static int numbers[MAX_INTS];

/* These are xdr_ints and xdr_blob, bounded by the memory that is kept. */
static bool_t kept_ints(XDR *x, ints *v)
{
	return xdr_array(x, (char **)&v->values.values_val, &v->values.values_len, MAX_INTS, sizeof(int), (xdrproc_t)xdr_int);
}

static bool_t kept_blob(XDR *x, blob *v) { return xdr_bytes(x, &v->data.data_val, &v->data.data_len, PAYLOAD); }

struct values {
	ints ints;
	blob blob;
	extent extent;
};

struct body {
	xdrproc_t codec;
	void *value;
};

static struct values new_values(void) { return (struct values){{{0, malloc(sizeof numbers)}}, {{0, malloc(PAYLOAD)}}}; }

static struct body body(struct values *v, int proc, int is_result)
{
	if (proc == ECHO)
		return (struct body){(xdrproc_t)kept_ints, &v->ints};
	if (proc == (is_result ? GET : PUT))
		return (struct body){(xdrproc_t)kept_blob, &v->blob};
	if (proc == (is_result ? PUT : GET))
		return (struct body){(xdrproc_t)xdr_extent, &v->extent};
	return (struct body){(xdrproc_t)xdr_void, NULL};
}

static struct values sent = {{{0, numbers}}, {{PAYLOAD, payload}}, {PAYLOAD}}, received;

static void dispatch(struct svc_req *request, SVCXPRT *transport)
{
	int proc = request->rq_proc;
	struct body args = body(&received, proc, 0), res = body(proc == ECHO ? &received : &sent, proc, 1);
	if (!svc_getargs(transport, args.codec, args.value) || (proc == PUT && received.blob.data.data_len != PAYLOAD))
		svcerr_decode(transport);
	else
		svc_sendreply(transport, res.codec, res.value);
}

static void *serve(void *unused)
{
	svc_run();
	return NULL;
}

static struct addrinfo *resolve(int udp, const char *host, const char *port)
{
	struct addrinfo *found, hints = {.ai_socktype = udp ? SOCK_DGRAM : SOCK_STREAM};
	return getaddrinfo(host, port, &hints, &found) == 0 ? found : NULL;
}

static const char *listen_on(int udp, struct addrinfo *a)
{
	int fd = socket(a->ai_family, a->ai_socktype, 0), on = !udp;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
	if (bind(fd, a->ai_addr, a->ai_addrlen) || (!udp && listen(fd, 2 * MAX_CALLERS)) || getsockname(fd, a->ai_addr, &a->ai_addrlen))
		return "cannot listen";
	SVCXPRT *transport = (udp ? svc_dg_create : svc_vc_create)(fd, buffer_size(udp), buffer_size(udp));
	pthread_t thread;
	received = new_values();
	if (!transport || !svc_reg(transport, BENCH_PROGRAM, BENCH_VERSION, dispatch, NULL) || pthread_create(&thread, NULL, serve, NULL))
		return "cannot serve";
	/* The port is at the same place in both address families. */
	printf("%d", ntohs(((struct sockaddr_in *)a->ai_addr)->sin_port));
	return NULL;
}

static struct caller {
	pthread_t thread;
	CLIENT *client;
	struct values result;
	long long *latencies;
	long calls;
	enum clnt_stat status;
} callers[MAX_CALLERS];

static int caller_count, procedure;
static long long start, stretch, room;
static pthread_barrier_t barrier;

static void *repeat(void *arg)
{
	struct caller *c = arg;
	struct body args = body(&sent, procedure, 0), res = body(&c->result, procedure, 1);
	for (;;) {
		pthread_barrier_wait(&barrier);
		long long last = NOW();
		for (c->calls = 0; !c->status && (c->calls == 0 || last - start < stretch); c->calls++) {
			c->status = clnt_call(c->client, procedure, args.codec, args.value, res.codec, res.value, ((struct timeval){10, 0}));
			long long now = NOW();
			if (c->calls < room)
				c->latencies[c->calls] = now - last;
			last = now;
		}
		pthread_barrier_wait(&barrier);
	}
}

static const char *dial(int udp, struct addrinfo *a)
{
	if (caller_count > MAX_CALLERS || sent.ints.values.values_len > MAX_INTS)
		return "too large";
	pthread_barrier_init(&barrier, NULL, caller_count + 1);
	for (struct caller *c = callers; c < callers + caller_count; c++) {
		int fd = socket(a->ai_family, a->ai_socktype, 0), on = 1;
		struct netbuf server = {a->ai_addrlen, a->ai_addrlen, a->ai_addr};
		if (connect(fd, a->ai_addr, a->ai_addrlen))
			return "cannot connect";
		c->client = (udp ? clnt_dg_create : clnt_vc_create)(fd, &server, BENCH_PROGRAM, BENCH_VERSION, buffer_size(udp), buffer_size(udp));
		if (!c->client)
			return clnt_spcreateerror("create");
		if (udp) {
			clnt_control(c->client, CLSET_CONNECT, (char *)&on);
			clnt_control(c->client, CLSET_RETRY_TIMEOUT, (char *)&((struct timeval){1, 0}));
		} else {
			setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
		}
		c->result = new_values();
		if (pthread_create(&c->thread, NULL, repeat, c))
			return "cannot start a thread";
	}
	return NULL;
}

static int is_right(const struct values *v)
{
	unsigned n = sent.ints.values.values_len;
	switch (procedure) {
	case ECHO:
		return v->ints.values.values_len == n && memcmp(v->ints.values.values_val, numbers, n * sizeof(int)) == 0;
	case PUT:
		return v->extent.size == PAYLOAD;
	case GET:
		return v->blob.data.data_len == PAYLOAD && memcmp(v->blob.data.data_val, payload, PAYLOAD) == 0;
	}
	return 1;
}

static int ascending(const void *a, const void *b)
{
	long long x = *(const long long *)a, y = *(const long long *)b;
	return (x > y) - (x < y);
}

static const char *run(void)
{
	static long long *all;
	room = stretch / 2000 + 1;
	all = realloc(all, caller_count * room * sizeof *all);
	for (int i = 0; i < caller_count; i++)
		callers[i].latencies = all + i * room;

	long long cpu = CPU();
	start = NOW();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	long long elapsed = NOW() - start;
	cpu = CPU() - cpu;

	long calls = 0, n = 0;
	for (struct caller *c = callers; c < callers + caller_count; c++) {
		if (c->status)
			return clnt_sperrno(c->status);
		if (!is_right(&c->result))
			return "wrong result";
		long kept = c->calls < room ? c->calls : room;
		memmove(all + n, c->latencies, kept * sizeof *all);
		calls += c->calls, n += kept;
	}
	qsort(all, n, sizeof *all, ascending);
	printf("%ld %lld %lld %lld %lld -1 -1", calls, elapsed, all[n / 2], all[n * 99 / 100], cpu);
	return NULL;
}

/* answer prints the results of a request, or returns an error. */
static const char *answer(const char *request)
{
	static long long cpu;
	char verb[8] = "", network[8], host[256], port[8];
	int words = sscanf(request, "%7s %7s %255s %7s %d %u %d", verb, network, host, port, &procedure, &sent.ints.values.values_len, &caller_count);
	if (sscanf(request, "run %lld", &stretch) == 1)
		return run();
	if (words >= 4) {
		int udp = strcmp(network, "udp") == 0;
		struct addrinfo *a = resolve(udp, host, port);
		return !a ? "unknown host" : strcmp(verb, "dial") == 0 ? dial(udp, a) : listen_on(udp, a);
	}
	if (strcmp(verb, "start") == 0)
		cpu = CPU();
	else
		printf("%lld -1 -1", CPU() - cpu);
	return NULL;
}

int main(void)
{
	/* Without this, a client that hangs up would end the server. */
	signal(SIGPIPE, SIG_IGN);
	for (int i = 0; i < PAYLOAD; i++)
		payload[i] = i % 251;
	for (int i = 0; i < MAX_INTS; i++)
		numbers[i] = i * 1000003;
	char line[512];
	while (fgets(line, sizeof line, stdin)) {
		const char *error = answer(line);
		printf(error ? "error %s\n" : "\n", error);
		fflush(stdout);
	}
	return 0;
}
