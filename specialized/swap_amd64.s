//go:build !purego && gc

#include "textflag.h"

// VPSHUFB orders that reverse each 32-bit and each 64-bit word.
DATA order32<>+0(SB)/8, $0x0405060700010203
DATA order32<>+8(SB)/8, $0x0c0d0e0f08090a0b
GLOBL order32<>(SB), RODATA|NOPTR, $16

DATA order64<>+0(SB)/8, $0x0001020304050607
DATA order64<>+8(SB)/8, $0x08090a0b0c0d0e0f
GLOBL order64<>(SB), RODATA|NOPTR, $16

// HEAD converts the vector at off bytes from the start, TAIL the one at off
// bytes before the end, and NEXT the one at AX+off.
#define HEAD(off, order, v) VMOVDQU off(SI), v; VPSHUFB order, v, v; VMOVDQU v, off(DI)
#define TAIL(off, order, v) VMOVDQU -off(SI)(CX*1), v; VPSHUFB order, v, v; VMOVDQU v, -off(DI)(CX*1)
#define NEXT(off, order, v) VMOVDQU off(SI)(AX*1), v; VPSHUFB order, v, v; VMOVDQU v, off(DI)(AX*1)

// SWAP is the body of both functions, for words of the given size. It takes
// DI = dst, SI = src and CX = n. Every size is covered from both ends by
// vectors that may overlap, so no scalar loop is left over. The loop starts
// where dst reaches a cache line, or as near as a whole word gets. It runs
// backwards when dst is just ahead of src within a 4 KiB page, as it is in an
// encoder: going forwards, each load would wait for a store to a like address.
#define SWAP(order, size) \
	CMPQ CX, $64; \
	JHI  over64; \
	VMOVDQU order, X0; \
	CMPQ CX, $16; \
	JCS  under16; \
	HEAD(0, X0, X1); \
	TAIL(16, X0, X2); \
	CMPQ CX, $32; \
	JLS  done; \
	HEAD(16, X0, X1); \
	TAIL(32, X0, X2); \
done: \
	RET; \
under16: \
	CMPQ CX, $8; \
	JCS  under8; \
	VMOVQ (SI), X1; \
	VMOVHPS -8(SI)(CX*1), X1, X1; \
	VPSHUFB X0, X1, X1; \
	VMOVQ X1, (DI); \
	VMOVHPS X1, -8(DI)(CX*1); \
	RET; \
under8: \
	TESTQ CX, CX; \
	JEQ  done; \
	MOVL (SI), AX; \
	BSWAPL AX; \
	MOVL AX, (DI); \
	RET; \
over64: \
	CMPQ CX, $256; \
	JHI  over256; \
	VBROADCASTI128 order, Y0; \
	HEAD(0, Y0, Y1); \
	HEAD(32, Y0, Y2); \
	CMPQ CX, $96; \
	JLS  last32; \
	CMPQ CX, $128; \
	JLS  last64; \
	HEAD(64, Y0, Y1); \
	HEAD(96, Y0, Y2); \
last128: \
	TAIL(128, Y0, Y1); \
	TAIL(96, Y0, Y2); \
last64: \
	TAIL(64, Y0, Y1); \
last32: \
	TAIL(32, Y0, Y2); \
	VZEROUPPER; \
	RET; \
over256: \
	VBROADCASTI128 order, Y0; \
	MOVQ DI, AX; \
	SUBQ SI, AX; \
	TESTL $0xe00, AX; \
	JEQ  backwards; \
	MOVQ DI, AX; \
	NEGQ AX; \
	ANDQ $(64-size), AX; \
	HEAD(0, Y0, Y1); \
	HEAD(32, Y0, Y2); \
	LEAQ -128(CX), DX; \
	PCALIGN $32; \
loop: \
	NEXT(0, Y0, Y1); \
	NEXT(32, Y0, Y2); \
	NEXT(64, Y0, Y3); \
	NEXT(96, Y0, Y4); \
	SUBQ $-128, AX; \
	CMPQ AX, DX; \
	JLT  loop; \
	JMP  last128; \
backwards: \
	LEAQ (DI)(CX*1), DX; \
	ANDQ $(64-size), DX; \
	LEAQ -128(CX), AX; \
	SUBQ DX, AX; \
	TAIL(32, Y0, Y1); \
	TAIL(64, Y0, Y2); \
	PCALIGN $32; \
back: \
	NEXT(96, Y0, Y1); \
	NEXT(64, Y0, Y2); \
	NEXT(32, Y0, Y3); \
	NEXT(0, Y0, Y4); \
	ADDQ $-128, AX; \
	JGT  back; \
	HEAD(96, Y0, Y1); \
	HEAD(64, Y0, Y2); \
	HEAD(32, Y0, Y3); \
	HEAD(0, Y0, Y4); \
	VZEROUPPER; \
	RET

// func swap32(dst, src unsafe.Pointer, n int)
TEXT ·swap32(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	CMPQ CX, ·vectorLimit(SB)
	JCC  long
	SWAP(order32<>(SB), 4)

long:
	JMP ·swap32Long(SB)

// func swap64(dst, src unsafe.Pointer, n int)
TEXT ·swap64(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	CMPQ CX, ·vectorLimit(SB)
	JCC  long
	SWAP(order64<>(SB), 8)

long:
	JMP ·swap64Long(SB)
