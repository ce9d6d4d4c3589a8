/* Calls the Go service in service/ on the loopback port given. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "store.h"

static CLIENT *client;

static void *answered(void *result)
{
	if (!result) {
		clnt_perror(client, "call");
		exit(1);
	}
	return result;
}

int main(int argc, char **argv)
{
	struct sockaddr_in server = {.sin_family = AF_INET, .sin_port = htons(atoi(argv[argc - 1]))};
	int fd = RPC_ANYSOCK;

	server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	client = clnttcp_create(&server, STORE_PROG, STORE_VERS, &fd, 0, 0);
	if (!client) {
		clnt_pcreateerror("connect");
		return 1;
	}

	StorePingResult *ping = answered(store_ping_3(NULL, client));
	printf("ping %d\n", ping->Failed);

	int terms[] = {2147483647, 5, -2};
	StoreSumResult *sum = answered(store_sum_3(&(StoreSumArgs){"sum", {3, terms}}, client));
	printf("%s %lld\n", sum->StoreSumResult_u.case_FALSE.Text, (long long)sum->StoreSumResult_u.case_FALSE.Sum);

	Order like = {41, &(Order_Items){"bolt", NULL}, "2001-02-03T04:05:06Z"};
	StoreFindArgs_Arg2 count = {"nut", 9};
	StoreFindResult *found = answered(store_find_3(&(StoreFindArgs){&like, {1, &count}}, client));
	Order *order = found->StoreFindResult_u.Value;
	printf("%d %s %s %s\n", (int)order->ID, order->Items->value, order->Items->next->value, order->When);

	StoreFailResult *fail = answered(store_fail_3(&(StoreFailArgs){6}, client));
	Failure *failure = &fail->StoreFailResult_u.Failure;
	printf("%d %s (%s)\n", fail->Failed, failure->Message, failure->Matches.Matches_val[0]);
	return 0;
}
