; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=-real-true16 -global-isel -verify-machineinstrs -o - %s
; The verifier says "Copy Instruction is illegal with mismatching types". The bitcast is legalized
; to a G_MERGE_VALUES of the results of a G_UNMERGE_VALUES. CombinerHelper::matchCombineMergeUnmerge
; replaces the pair by its source without comparing the types, which leaves `s64 = COPY <2 x s32>`.
; Without the verifier the final code is right.
define void @f(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %bytes = load <8 x i8>, ptr addrspace(1) %in, align 8
  %word = bitcast <8 x i8> %bytes to i64
  store i64 %word, ptr addrspace(1) %out
  ret void
}
