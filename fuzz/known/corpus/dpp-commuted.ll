; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -verify-machineinstrs -o - %s
; Each lane must add -8, which it reads from lane 3 of its row, to its own %x. To fold the constant
; llc swaps the operands of the DPP instruction. Only the first is shuffled, so every lane adds to
; lane 3's %x. SIInstrInfo::commuteInstructionImpl does not look at DPP.
define amdgpu_cs void @f(ptr addrspace(1) %p, i32 %x) {
  %other = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 -8, i32 339, i32 15, i32 15, i1 true)
  %r = call i32 @llvm.sadd.sat.i32(i32 %x, i32 %other)
  store i32 %r, ptr addrspace(1) %p
  ret void
}
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i32 @llvm.sadd.sat.i32(i32, i32)
