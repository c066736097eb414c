; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %a = <1.0, 0.0> and %b zero, %f is the denormal 0x00003c00, and the result must be 0. llc
; drops the canonicalize. SITargetLowering::isCanonicalized looks through a bitcast, whatever its
; types.
define i32 @f(<2 x half> %a, <2 x half> %b) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %s = fadd <2 x half> %a, %b
  %f = bitcast <2 x half> %s to float
  %c = call float @llvm.canonicalize.f32(float %f)
  %r = bitcast float %c to i32
  ret i32 %r
}
declare float @llvm.canonicalize.f32(float)
