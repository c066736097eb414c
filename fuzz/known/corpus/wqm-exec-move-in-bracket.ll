; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The strict bracket opens ahead of the move that restores EXEC after the waterfall loop for
; %varying. It saves the loop's final EXEC of zero, and closing it turns every lane off.
define amdgpu_ps float @f(i32 inreg %s, i32 inreg %a, i32 inreg %b, ptr addrspace(8) %varying, float %x) {
  %c = icmp eq i32 %s, 5
  %p = select i1 %c, i32 %a, i32 %b
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %x, ptr addrspace(8) %varying, i32 %p, i32 0, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %all = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %lane)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %q = select i1 %c, i32 %b, i32 %s
  %sum = add i32 %all, %q
  %r = bitcast i32 %sum to float
  ret float %r
}
