; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The lanes that skip the if must see false. si-i1-copies gives them the undefined mask; register
; allocation happens to hide that here.
define amdgpu_cs void @f(ptr addrspace(8) inreg %buf, i32 %x, float %y) {
entry:
  %low = icmp ult i32 %x, 8
  br i1 %low, label %then, label %join
then:
  %any = freeze i1 poison
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %y, ptr addrspace(8) %buf, i32 16, i32 0, i32 0)
  br label %join
join:
  %p = phi i1 [ false, %entry ], [ %any, %then ]
  %v = select i1 %p, float %y, float 1.0
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %v, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  ret void
}
