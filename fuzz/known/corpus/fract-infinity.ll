; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; With %x = +inf the result is 0.99999994, and llc's code gives NaN.
define float @f(float %x) {
  %floor = call float @llvm.floor.f32(float %x)
  %rest = fsub float %x, %floor
  %below = call float @llvm.minnum.f32(float %rest, float 0x3FEFFFFFE0000000)
  %nan = fcmp uno float %x, 0.0
  %r = select i1 %nan, float %x, float %below
  ret float %r
}
declare float @llvm.floor.f32(float)
declare float @llvm.minnum.f32(float, float)
