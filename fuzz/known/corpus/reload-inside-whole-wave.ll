; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1010 -O0 -verify-machineinstrs -o - %s
; A callee must keep the inactive lanes of every VGPR. %out is spilled at the end of the first block, and
; reloaded behind the s_or_saveexec that opens the second. That writes the inactive lanes of ordinary
; registers, which the prologue does not save: it saves only those of whole-wave values.
define void @f(ptr addrspace(1) %out, i32 inreg %u) {
entry:
  br label %wave

wave:
  %other = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %u, i32 273, i32 15, i32 15, i1 false)
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %other)
  store volatile i32 %r, ptr addrspace(1) %out
  ret void
}
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i32 @llvm.amdgcn.strict.wwm.i32(i32)
