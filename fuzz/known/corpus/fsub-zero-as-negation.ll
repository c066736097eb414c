; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; With %x = -0.0 and %y = +0.0, %n is +0.0 and so is the sum. llc emits v_add_f32 v0, v0, -v1, which
; gives -0.0. Only `fsub -0.0, y` is a negation.
define float @f(float %x, float %y) {
  %n = fsub float 0.0, %y
  %r = fadd float %x, %n
  ret float %r
}
