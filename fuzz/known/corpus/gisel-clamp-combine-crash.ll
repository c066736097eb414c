; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=-real-true16 -O0 -global-isel -verify-machineinstrs -o - %s
; llc ends with a segmentation fault in AMDGPURegBankCombiner.
define amdgpu_kernel void @f(ptr addrspace(1) %out, float %x) {
  %low = call nnan float @llvm.maximum.f32(float %x, float 0.0)
  %r = call nnan float @llvm.minimum.f32(float %low, float 1.0)
  store float %r, ptr addrspace(1) %out
  ret void
}
declare float @llvm.maximum.f32(float, float)
declare float @llvm.minimum.f32(float, float)
