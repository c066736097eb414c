; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; For a denormal %x the result is an infinity, where about 2^64 to 2^75 is right. `arcp` on the
; division makes DAGCombiner::visitFDIV ask for an estimate of the reciprocal square root.
; AMDGPUTargetLowering::getSqrtEstimate answers with a bare V_RSQ_F32, which flushes its operand,
; although the function keeps denormals and nothing allows an approximate square root.
; AMDGPUCodeGenPrepare scales the operand where it forms the same instruction.
define float @f(float %x) {
  %root = call float @llvm.sqrt.f32(float %x)
  %r = fdiv arcp float 1.0, %root
  ret float %r
}
declare float @llvm.sqrt.f32(float)
