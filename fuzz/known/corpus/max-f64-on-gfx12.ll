; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1201 -verify-machineinstrs -o - %s
; llc crashes. The patterns for fminimumnum and fmaximumnum of f64 in SIInstructions.td select
; V_MIN_F64 and V_MAX_F64 on every target, but GFX12 has only V_MIN_NUM_F64 and V_MAX_NUM_F64. The
; first pass that asks for the size of the instruction finds no encoding.
define amdgpu_ps void @f(ptr addrspace(1) %out, double %x, double %y) {
  %r = call double @llvm.maximumnum.f64(double %x, double %y)
  store double %r, ptr addrspace(1) %out
  ret void
}
declare double @llvm.maximumnum.f64(double, double)
