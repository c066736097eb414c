; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx90a -verify-machineinstrs -o - %s
; With %x = 0x00000006 the compare is true, flushed or not, and the select gives the bits of %x.
; v_max_f32 gives 0.
define amdgpu_cs void @f(ptr addrspace(1) %p, float %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %c = fcmp olt float -4.0, %x
  %r = select i1 %c, float %x, float -4.0
  store float %r, ptr addrspace(1) %p
  ret void
}
