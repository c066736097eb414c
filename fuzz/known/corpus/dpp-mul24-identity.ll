; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; The first lane of each row gets 1 from the shuffle, and must return the low 24 bits of %y.
; Selection drops both masks, as V_MUL_U32_U24 ignores the top byte. isIdentityValue in
; GCNDPPCombine.cpp then takes 1 for the identity of that product, so those lanes keep all 32 bits
; of %y.
define i32 @f(i32 %x, i32 %y) convergent {
  %d = call i32 @llvm.amdgcn.update.dpp.i32(i32 1, i32 %x, i32 273, i32 15, i32 15, i1 false)
  %a = and i32 %d, 16777215
  %b = and i32 %y, 16777215
  %r = mul i32 %a, %b
  ret i32 %r
}
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
