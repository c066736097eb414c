; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -global-isel -verify-machineinstrs -o - %s
; Element 1 is clamped, and llc clamps element 0. AMDGPURegBankCombinerImpl::matchFPMed3ToClamp
; takes operand 0 of the instruction that defines the value, and G_UNMERGE_VALUES defines several.
define float @f(ptr addrspace(1) %p) {
  %v = load volatile <2 x float>, ptr addrspace(1) %p
  %e = extractelement <2 x float> %v, i32 1
  %r = call nnan float @llvm.amdgcn.fmed3.f32(float %e, float 0.0, float 1.0)
  ret float %r
}
declare float @llvm.amdgcn.fmed3.f32(float, float, float)
