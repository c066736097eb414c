; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The query is the first instruction of a shader that is all WQM, and si-wqm crashes.
define amdgpu_ps void @f() {
  %live = call i1 @llvm.amdgcn.ps.live()
  %x = select i1 %live, i32 1, i32 0
  %y = call i32 @llvm.amdgcn.wqm.i32(i32 %x)
  store volatile i32 %y, ptr addrspace(3) null
  ret void
}
