#include "textflag.h"
#include "go_asm.h"

#define SPREAD(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x     \
	VPBROADCASTD x, y

// PAIR loads the subjects of hits i and i+4, each with its note in its last four bytes.
// A hit is 8 bytes, and a subject 16.
#define PAIR(i, x, y) \
	MOVL        (8*i)(SI), AX           \
	MOVL        (8*i+32)(SI), BX        \
	LEAQ        (AX)(AX*1), R12         \
	LEAQ        (BX)(BX*1), R13         \
	VMOVDQU     (R8)(R12*8), x          \
	VMOVDQU     (R8)(R13*8), X4         \
	VPINSRD     $3, (R11)(AX*4), x, x   \
	VPINSRD     $3, (R11)(BX*4), X4, X4 \
	VINSERTI128 $1, X4, y, y

#define SEEN(i) \
	MOVL (4*i)(SP), AX   \
	MOVB $0, (R9)(AX*1)

// func surveyAVX2(s *distanceFilter, subjects *subject, notes *note, hits []grid.Hit, unseen *unseen)
TEXT ·surveyAVX2(SB), NOSPLIT, $32-56
	MOVQ s+0(FP), DX
	MOVQ subjects+8(FP), R8
	MOVQ notes+16(FP), R11
	MOVQ hits_base+24(FP), SI
	MOVQ hits_len+32(FP), CX
	MOVQ unseen+48(FP), R9
	MOVQ distanceFilter_spans(DX), DI
	MOVQ distanceFilter_plain(DX), R10

	MOVBLZX distanceFilter_link(DX), BX
	SPREAD(BX, X15, Y15)
	MOVL    distanceFilter_round(DX), BX
	SHRL    $const_markBits, BX
	SPREAD(BX, X14, Y14)
	SPREAD(distanceFilter_mine(DX), X13, Y13)
	SPREAD($const_tieMask, X12, Y12)
	SPREAD($0x30800000, X11, Y11)    // minDist2
	SPREAD($(const_isSized|const_isPiled), X10, Y10)
	SPREAD($const_Shown, X9, Y9)
	SPREAD($const_MaxSlots, X8, Y8)

lanes:
	// Turn eight subjects into their two limits, traits and notes.
	PAIR(0, X0, Y0)
	PAIR(1, X1, Y1)
	PAIR(2, X2, Y2)
	PAIR(3, X3, Y3)
	VPUNPCKLDQ  Y1, Y0, Y4
	VPUNPCKHDQ  Y1, Y0, Y5
	VPUNPCKLDQ  Y3, Y2, Y6
	VPUNPCKHDQ  Y3, Y2, Y7
	VPUNPCKLQDQ Y6, Y4, Y0
	VPUNPCKHQDQ Y6, Y4, Y1
	VPUNPCKLQDQ Y7, Y5, Y3
	VPUNPCKHQDQ Y7, Y5, Y2

	// Y4: the spans.
	VMOVDQU (SI), Y4
	VSHUFPS $0xDD, 32(SI), Y4, Y4
	VPERMQ  $0xD8, Y4, Y4
	VADDPS  Y11, Y4, Y4
	VPANDN  Y4, Y12, Y4
	VPXOR   Y13, Y3, Y5
	VPAND   Y12, Y5, Y5
	VPOR    Y5, Y4, Y4
	VMOVDQU Y4, (DI)

	// Y2: the marks of this round, in the high bits.
	VPSRLD   $const_markBits, Y2, Y5
	VPCMPEQD Y14, Y5, Y5
	VPSLLD   $(32-const_markBits), Y2, Y2
	VPAND    Y5, Y2, Y2

	// Y0: the states that they should have.
	VPSLLD    $(const_markBits-2), Y2, Y6
	VBLENDVPS Y6, Y1, Y0, Y0
	VPMAXUD   Y4, Y0, Y0
	VPCMPEQD  Y4, Y0, Y0
	VPANDN    Y15, Y0, Y0
	VPOR      Y9, Y0, Y0

	// The plain have those, no flag, no size and no pile.
	VPSLLD    $(const_markBits-const_slotShift), Y2, Y5
	VPSRLD    $(32-const_slotShift), Y5, Y5
	VPAND     Y10, Y3, Y3
	VPOR      Y3, Y5, Y5
	VPCMPEQD  Y0, Y5, Y5
	VMOVMSKPS Y5, AX
	MOVB      AX, (R10)

	// Their slots, or MaxSlots for those without a state.
	VPSRLD   $30, Y6, Y6
	VPCMPGTD Y6, Y9, Y6
	VPAND    Y8, Y6, Y6
	VPSRLD   $(32-const_markBits+const_slotShift), Y2, Y2
	VPOR     Y6, Y2, Y2
	VMOVDQU  Y2, (SP)
	SEEN(0)
	SEEN(1)
	SEEN(2)
	SEEN(3)
	SEEN(4)
	SEEN(5)
	SEEN(6)
	SEEN(7)

	ADDQ $64, SI
	ADDQ $32, DI
	INCQ R10
	SUBQ $const_lanes, CX
	JG   lanes
	VZEROUPPER
	RET

// func encircleAVX2(s *distanceFilter, limit span) int
TEXT ·encircleAVX2(SB), NOSPLIT, $0-24
	MOVQ s+0(FP), DX
	MOVQ distanceFilter_spans(DX), SI
	MOVQ (distanceFilter_spans+8)(DX), CX
	MOVQ distanceFilter_core(DX), DI
	MOVL limit+8(FP), BX
	SPREAD(BX, X1, Y1)
	XORQ BX, BX

lanes:
	VPCMPGTD  (SI), Y1, Y0           // spans and the limit are below 2^31
	VMOVMSKPS Y0, AX
	MOVB      AX, (DI)
	POPCNTL   AX, AX
	ADDQ      AX, BX
	ADDQ      $32, SI
	INCQ      DI
	SUBQ      $const_lanes, CX
	JG        lanes
	VZEROUPPER
	MOVQ      BX, ret+16(FP)
	RET
