; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -verify-machineinstrs -o - %s
; With %x = 0 and %y = 0x100000000 the result is 0x100000000. For a scalar G_SEXT_INREG, selectG_SZA_EXT
; gives S_BFE_I64 the low word and an IMPLICIT_DEF, even if the width is over 32. So the high word of
; the sum is never computed, and s_bfe_i64 reads that of %x.
define amdgpu_cs void @f(i64 inreg %x, i64 inreg %y, ptr addrspace(1) %out) {
  %sum = add i64 %x, %y
  %narrow = trunc i64 %sum to i48
  %wide = sext i48 %narrow to i64
  store i64 %wide, ptr addrspace(1) %out
  ret void
}
