; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The switch to Exact mode for the store overwrites the SCC that the second select reads.
define amdgpu_ps float @f(ptr addrspace(8) inreg %buf, i32 inreg %s, i32 inreg %a, i32 inreg %b, float %x) {
  %c = icmp eq i32 %s, 5
  %p = select i1 %c, i32 %a, i32 %b
  %bits = bitcast i32 %p to float
  %u = fadd float %x, %bits
  %w = call float @llvm.amdgcn.wqm.f32(float %u)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %w, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %all = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %lane)
  %q = select i1 %c, i32 %b, i32 %s
  %sum = add i32 %all, %q
  %r = bitcast i32 %sum to float
  ret float %r
}
