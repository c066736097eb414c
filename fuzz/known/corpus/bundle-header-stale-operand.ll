; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; The verifier says "Using a killed virtual register" after livevars. DS_GWS_BARRIER is bundled with
; its wait. si-fold-operands makes it read the low half of the V_MAD_U64_U32's result, but the BUNDLE
; header still names the copy of that half. LiveVariables reads only the header, and kills the result
; at the copy. Live intervals are computed from the operands, so without the verifier the code is right.
define void @f(i32 %x, i32 %y) {
  %groups = mul i32 %x, %y
  %others = add i32 %groups, -1
  call void @llvm.amdgcn.ds.gws.barrier(i32 %others, i32 0)
  ret void
}
declare void @llvm.amdgcn.ds.gws.barrier(i32, i32)
