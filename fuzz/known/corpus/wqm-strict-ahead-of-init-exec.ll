; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; EXEC is initialised inside the strict bracket, whose end restores the EXEC from before.
define amdgpu_cs void @f(ptr addrspace(8) inreg %buf, i32 inreg %count) {
  call void @llvm.amdgcn.init.exec.from.input(i32 %count, i32 8)
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %bits = bitcast i32 %lane to float
  %x = call float @llvm.amdgcn.strict.wwm.f32(float %bits)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %x, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  ret void
}
