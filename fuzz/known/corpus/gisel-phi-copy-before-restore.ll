; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -O0 -global-isel -verify-machineinstrs -o - %s
; Each lane must store its number of turns. The PHI of %flag becomes a scalar COPY at the top of
; %done, so SI_END_CF no longer counts as the block's prologue. The copy for %turns lands ahead of
; it and runs with EXEC zero, and the lanes store an old value.
define void @f(ptr addrspace(1) %out, i32 %a, i32 %b) {
entry:
  %limit = and i32 %a, 3
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %less = icmp slt i32 %b, %a
  %stop = icmp ugt i32 %next, %limit
  br i1 %stop, label %done, label %loop
done:
  %flag = phi i1 [ %less, %loop ]
  %turns = phi i32 [ %next, %loop ]
  %byte = sext i1 %flag to i8
  store volatile i8 %byte, ptr addrspace(1) %out
  store volatile i32 %turns, ptr addrspace(1) %out
  ret void
}
