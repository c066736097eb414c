; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -mattr=+real-true16 -verify-machineinstrs -o - %s
; The marker becomes a V_MOV_B16_t16_e64 with too few operands.
define amdgpu_ps half @f(half %x) {
  %y = fadd half %x, %x
  %z = call half @llvm.amdgcn.strict.wwm.f16(half %y)
  %w = fadd half %z, %x
  ret half %w
}
