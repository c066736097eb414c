; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %x = 0x80000000 the result is 0xff80. llc returns %s, 0xffffff80. The combine of BFE_U32 in
; AMDGPUTargetLowering::PerformDAGCombine drops a field at offset 0 if the bits above it are sign
; bits, where it needs zeros.
define i32 @f(i32 %x) {
  %s = ashr i32 %x, 24
  %r = call i32 @llvm.amdgcn.ubfe.i32(i32 %s, i32 0, i32 16)
  ret i32 %r
}
declare i32 @llvm.amdgcn.ubfe.i32(i32, i32, i32)
