/* What specs expect of C headers that Linux does not have. */
#pragma once
#include <rpc/rpc.h>

/* C rpcgen writes bool in the loops that it inlines. */
#define bool bool_t

typedef struct authunix_parms authsys_parms;
#define xdr_authsys_parms xdr_authunix_parms

#define xdr_rpcprog_t xdr_u_int32_t
#define xdr_rpcvers_t xdr_u_int32_t
#define xdr_rpcproc_t xdr_u_int32_t
