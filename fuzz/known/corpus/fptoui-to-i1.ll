; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; With %x = 1.5, the conversion truncates to 1, which fits. llc emits v_cmp_eq_f32 1.0, v0, which
; gives 0. The comparison should be %x >= 1.0.
define i32 @f(float %x) {
  %bit = fptoui float %x to i1
  %r = zext i1 %bit to i32
  ret i32 %r
}
