/* A libtirpc server and client that find each other through the portmapper.
 *
 *   twice serve         registers on all transports, and unregisters at SIGTERM
 *   twice HOST NETTYPE  prints twice 21
 */
#include <rpc/rpc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { PROG = 0x20000777, VERS = 1, TWICE = 1 };

static void dispatch(struct svc_req *req, SVCXPRT *xprt)
{
	int n;

	if (req->rq_proc != TWICE) {
		svc_sendreply(xprt, (xdrproc_t)xdr_void, NULL);
	} else if (svc_getargs(xprt, (xdrproc_t)xdr_int, (char *)&n)) {
		n *= 2;
		svc_sendreply(xprt, (xdrproc_t)xdr_int, (char *)&n);
	}
}

/* The test sends the signal only while the server is idle. */
static void leave(int sig)
{
	_exit(!rpcb_unset(PROG, VERS, NULL));
}

int main(int argc, char **argv)
{
	int n = 21, twice;
	struct timeval timeout = {20, 0};

	if (argc == 2) {
		signal(SIGTERM, leave);
		if (!svc_create(dispatch, PROG, VERS, "visible"))
			return 1;
		svc_run();
	}
	CLIENT *client = clnt_create(argv[1], PROG, VERS, argv[2]);
	if (!client) {
		clnt_pcreateerror(argv[1]);
		return 1;
	}
	if (clnt_call(client, TWICE, (xdrproc_t)xdr_int, (char *)&n, (xdrproc_t)xdr_int, (char *)&twice, timeout)) {
		clnt_perror(client, argv[1]);
		return 1;
	}
	printf("%d", twice);
	return 0;
}
