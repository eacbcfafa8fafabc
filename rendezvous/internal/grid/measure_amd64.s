#include "textflag.h"
#include "go_asm.h"

// The member of a block that each lane holds.
DATA members<>+0(SB)/8, $0x0705030106040200
GLOBL members<>(SB), RODATA|NOPTR, $8

// BEYOND takes the cube's half edge off an offset.
#define BEYOND(y) \
	VPABSD  y, y     \
	VPMAXSD Y9, y, y \
	VPSUBD  Y9, y, y

// func measureAVX2(dst *Hit, runs [][]member, r *reach, packings *[256][8]uint8) int
TEXT ·measureAVX2(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ runs_base+8(FP), R8
	MOVQ runs_len+16(FP), R9
	MOVQ r+32(FP), AX
	MOVQ packings+40(FP), R10
	XORQ BX, BX                      // hits so far
	LEAQ (R9)(R9*2), R9
	LEAQ (R8)(R9*8), R9              // the end of runs

	VPBROADCASTD (reach_centre+point_x)(AX), Y15
	VPBROADCASTD (reach_centre+point_y)(AX), Y14
	VPBROADCASTD (reach_centre+point_z)(AX), Y13
	VBROADCASTSS reach_limit(AX), Y12
	VPBROADCASTD reach_half(AX), Y9
	MOVL         reach_half(AX), DX
	MOVL         $0x39800000, AX     // squareMetre
	VMOVD        AX, X11
	VPBROADCASTD X11, Y11
	VPMOVZXBD    members<>(SB), Y10

	// Ask for the start of every run, so that they are fetched side by side.
	MOVQ R8, AX

fetch:
	CMPQ       AX, R9
	JAE        run
	MOVQ       (AX), SI
	PREFETCHT0 (SI)
	PREFETCHT0 64(SI)
	PREFETCHT0 128(SI)
	PREFETCHT0 192(SI)
	ADDQ       $24, AX
	JMP        fetch

run:
	CMPQ R8, R9
	JAE  done
	MOVQ (R8), SI
	MOVQ 8(R8), CX                   // members left
	ADDQ $24, R8
	TESTQ CX, CX
	JZ   run

block:
	// Turn eight members into their x, y, z and id.
	VMOVDQU     (SI), Y0
	VMOVDQU     64(SI), Y2
	VPUNPCKHDQ  32(SI), Y0, Y1
	VPUNPCKLDQ  32(SI), Y0, Y0
	VPUNPCKHDQ  96(SI), Y2, Y3
	VPUNPCKLDQ  96(SI), Y2, Y2
	VPUNPCKLQDQ Y2, Y0, Y4
	VPUNPCKHQDQ Y2, Y0, Y5
	VPUNPCKLQDQ Y3, Y1, Y6
	VPUNPCKHQDQ Y3, Y1, Y7

	VPSUBD    Y15, Y4, Y4
	VPSUBD    Y14, Y5, Y5
	VPSUBD    Y13, Y6, Y6
	TESTL     DX, DX
	JZ        square
	BEYOND(Y4)
	BEYOND(Y5)
	BEYOND(Y6)

square:
	VCVTDQ2PS Y4, Y4
	VCVTDQ2PS Y5, Y5
	VCVTDQ2PS Y6, Y6
	VMULPS    Y4, Y4, Y4
	VMULPS    Y5, Y5, Y5
	VMULPS    Y6, Y6, Y6
	VADDPS    Y5, Y4, Y4
	VADDPS    Y6, Y4, Y4
	VMULPS    Y11, Y4, Y4

	// Keep those that are within the limit, and not past the run's end.
	VCMPPS       $2, Y12, Y4, Y0
	VMOVD        CX, X1
	VPBROADCASTD X1, Y1
	VPCMPGTD     Y10, Y1, Y1
	VPAND        Y1, Y0, Y0
	VMOVMSKPS    Y0, AX
	VPMOVZXBD    (R10)(AX*8), Y0
	VPERMD       Y7, Y0, Y7
	VPERMD       Y4, Y0, Y4
	VPUNPCKLDQ   Y4, Y7, Y0
	VPUNPCKHDQ   Y4, Y7, Y1
	VMOVDQU      Y0, (DI)(BX*8)
	VMOVDQU      Y1, 32(DI)(BX*8)
	POPCNTL      AX, AX
	ADDQ         AX, BX

	ADDQ $(const_block*member__size), SI
	SUBQ $const_block, CX
	JG   block
	JMP  run

done:
	VZEROUPPER
	MOVQ BX, ret+48(FP)
	RET
