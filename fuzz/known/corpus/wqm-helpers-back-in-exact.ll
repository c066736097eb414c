; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; After si-wqm, helper lanes make both stores. si-optimize-exec-masking then fuses across the write
; to EXEC (oem-saveexec-exec-written-before), which is wrong too, and the two faults cancel.
define amdgpu_ps void @f(ptr addrspace(8) inreg %buf, float %x, i32 %y) {
entry:
  %low = icmp ult i32 %y, 8
  %d = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %y, i32 177, i32 15, i32 15, i1 true)
  %b = bitcast i32 %d to float
  %w = call float @llvm.amdgcn.wqm.f32(float %b)
  br i1 %low, label %then, label %join
then:
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %w, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  br label %join
join:
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %w, ptr addrspace(8) %buf, i32 16, i32 0, i32 0)
  ret void
}
