; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -verify-machineinstrs -o - %s
; The shader has no export, so nothing behind the parameter load needs a mode. It gets no
; s_wqm_b32 of its own, although the kill has split the quads.
define amdgpu_ps void @f(i32 inreg %prim, ptr addrspace(1) %out, float %i, i32 %c) {
  %keep = icmp ne i32 %c, 0
  call void @llvm.amdgcn.kill(i1 %keep)
  %w = call float @llvm.amdgcn.wqm.f32(float %i)
  store volatile float %w, ptr addrspace(1) %out
  %p = call float @llvm.amdgcn.lds.param.load(i32 0, i32 0, i32 %prim)
  %v = call float @llvm.amdgcn.interp.inreg.p10(float %p, float %i, float %p)
  store volatile float %v, ptr addrspace(1) %out
  ret void
}
