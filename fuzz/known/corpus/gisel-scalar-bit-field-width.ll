; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -verify-machineinstrs -o - %s
; The intrinsic takes its width modulo 32, as V_BFE and SelectionDAG do, so with %o = 0 and %w = 40
; the result is the low byte of %x. AMDGPURegisterBankInfo::applyMappingBFE gives uniform operands
; to s_bfe_u32, which reads seven bits of the width and gives all of %x.
define amdgpu_cs void @f(ptr addrspace(1) %p, i32 inreg %x, i32 inreg %o, i32 inreg %w) {
  %r = call i32 @llvm.amdgcn.ubfe.i32(i32 %x, i32 %o, i32 %w)
  store i32 %r, ptr addrspace(1) %p
  ret void
}
declare i32 @llvm.amdgcn.ubfe.i32(i32, i32, i32)
