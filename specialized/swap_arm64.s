//go:build !purego && gc

#include "textflag.h"

// SWAP is the body of both functions; REVERSE is VREV32 or VREV64. It takes
// R0 = dst, R1 = src and R2 = n, and points R3 and R4 at the ends of dst and
// src. Every size is covered from both ends by vectors that may overlap, so
// no scalar loop is left over.
#define SWAP(REVERSE) \
	ADD  R2, R0, R3; \
	ADD  R2, R1, R4; \
	CMP  $32, R2; \
	BLO  under32; \
	CMP  $64, R2; \
	BLS  upto64; \
loop: \
	VLD1.P 64(R1), [V0.B16, V1.B16, V2.B16, V3.B16]; \
	REVERSE V0.B16, V0.B16; \
	REVERSE V1.B16, V1.B16; \
	REVERSE V2.B16, V2.B16; \
	REVERSE V3.B16, V3.B16; \
	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R0); \
	SUB  $64, R2; \
	CMP  $64, R2; \
	BHI  loop; \
	CMP  $32, R2; \
	BLS  last32; \
upto64: \
	FLDPQ (R1), (F0, F1); \
	REVERSE V0.B16, V0.B16; \
	REVERSE V1.B16, V1.B16; \
	FSTPQ (F0, F1), (R0); \
last32: \
	FLDPQ -32(R4), (F2, F3); \
	REVERSE V2.B16, V2.B16; \
	REVERSE V3.B16, V3.B16; \
	FSTPQ (F2, F3), -32(R3); \
	RET; \
under32: \
	TBZ  $4, R2, under16; \
	FMOVQ (R1), F0; \
	FMOVQ -16(R4), F1; \
	REVERSE V0.B16, V0.B16; \
	REVERSE V1.B16, V1.B16; \
	FMOVQ F0, (R0); \
	FMOVQ F1, -16(R3); \
	RET; \
under16: \
	TBZ  $3, R2, under8; \
	FMOVD (R1), F0; \
	FMOVD -8(R4), F1; \
	REVERSE V0.B8, V0.B8; \
	REVERSE V1.B8, V1.B8; \
	FMOVD F0, (R0); \
	FMOVD F1, -8(R3); \
	RET; \
under8: \
	CBZ  R2, done; \
	MOVWU (R1), R5; \
	REVW R5, R5; \
	MOVW R5, (R0); \
done: \
	RET

// func swap32(dst, src unsafe.Pointer, n int)
TEXT ·swap32(SB), NOSPLIT, $0-24
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD n+16(FP), R2
	MOVD ·vectorLimit(SB), R3
	CMP  R3, R2
	BHS  long
	SWAP(VREV32)

long:
	JMP ·swap32Long(SB)

// func swap64(dst, src unsafe.Pointer, n int)
TEXT ·swap64(SB), NOSPLIT, $0-24
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD n+16(FP), R2
	MOVD ·vectorLimit(SB), R3
	CMP  R3, R2
	BHS  long
	SWAP(VREV64)

long:
	JMP ·swap64Long(SB)
