; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With lane 31 off the result is 7, and llc returns %x.
define amdgpu_cs void @f(ptr addrspace(1) %p, i32 inreg %x) {
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 7)
  %last = call i32 @llvm.amdgcn.readlane.i32(i32 %all, i32 31)
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %last)
  store i32 %r, ptr addrspace(1) %p
  ret void
}
declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32)
declare i32 @llvm.amdgcn.readlane.i32(i32, i32)
declare i32 @llvm.amdgcn.strict.wwm.i32(i32)
