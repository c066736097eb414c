; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1201 -verify-machineinstrs -o - %s
; With %x = 1 the result is 7. llc masks %x to 8 bits and counts with s_clz_i32_u32, which gives 31.
define amdgpu_gfx i8 @f(i8 inreg %x) {
  %zeros = call i8 @llvm.ctlz.i8(i8 %x, i1 true)
  %none = icmp eq i8 %x, 0
  %r = select i1 %none, i8 -1, i8 %zeros
  ret i8 %r
}
declare i8 @llvm.ctlz.i8(i8, i1)
