; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; The signs are those of %s, and llc takes bit 15 of each double. SITargetLowering::lowerFCOPYSIGN,
; given a sign of a wider type than the magnitude, truncates it to 16 bits with no shift.
define <2 x half> @f(<2 x half> %m, <2 x double> %s) {
  %t = fptrunc <2 x double> %s to <2 x half>
  %r = call <2 x half> @llvm.copysign.v2f16(<2 x half> %m, <2 x half> %t)
  ret <2 x half> %r
}
declare <2 x half> @llvm.copysign.v2f16(<2 x half>, <2 x half>)
