; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1201 -verify-machineinstrs -o - %s
; %near, from 0x7fbfffc0 to 0x7fbfffff, lies just below the middle of two bfloats, so the result is
; 0x4eff. v_cvt_f32_u32 rounds it up to the middle, and the second rounding gives 0x4f00.
define amdgpu_cs void @f(ptr addrspace(1) %p, i32 %x) {
  %low = and i32 %x, 63
  %near = or i32 %low, 2143289280
  %r = uitofp i32 %near to bfloat
  store bfloat %r, ptr addrspace(1) %p
  ret void
}
