; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1010 -verify-machineinstrs -o - %s
; With %x = +0.0 the compare is false and the result is +0.0. v_min_f32 orders the zeros, and gives -0.0.
; matchSelectPattern lets zeros pass if the compare and the select name the same one.
define amdgpu_ps float @f(float %x) {
  %above = fcmp ugt float %x, -0.0
  %r = select i1 %above, float -0.0, float %x
  ret float %r
}
