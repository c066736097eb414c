; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -global-isel -verify-machineinstrs -o - %s
; The high word of the result is made of bits 0 to 7 of %x instead of bits 32 to 39.
; AMDGPURegisterBankInfo::applyMappingImpl splits a G_SEXT_INREG of 64 bits in vector registers. For
; a width over 32 it extends `DstRegs[0]`, the low half, where `SrcRegs[1]` is meant.
define i64 @f(i64 %x) {
  %narrow = trunc i64 %x to i40
  %r = sext i40 %narrow to i64
  ret i64 %r
}
