; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -verify-machineinstrs -o - %s
; The scalar offset differs from lane to lane. In a kernel or a callable function,
; SIInstrInfo::legalizeOperands builds a waterfall loop for it. For a shader it takes an earlier
; branch, which looks only at the descriptor and the sampler, so a VGPR stays in the place of the
; SGPR.
define amdgpu_ps float @f(<4 x i32> inreg %buffer, i32 %offset) {
  %r = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buffer, i32 0, i32 %offset, i32 0)
  ret float %r
}
declare float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32>, i32, i32, i32)
