; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -O0 -verify-machineinstrs -o - %s
; With %x = 0 the function returns 4. After the pass, %latch still branches straight to %head, but
; the PHI %i has moved to the guard block, which that edge does not pass. So %i stays 0 and the loop
; never ends. `opt -passes=fix-irreducible` shows it too.
define amdgpu_gfx i32 @f(i32 inreg %x) {
entry:
  %a = icmp ult i32 %x, 5
  br i1 %a, label %head, label %side
head:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br label %latch
latch:
  %j = phi i32 [ %i, %head ], [ 0, %side ]
  %again = icmp ult i32 %j, 3
  %next = add i32 %j, 1
  br i1 %again, label %head, label %side
side:
  %r = phi i32 [ 0, %entry ], [ %next, %latch ]
  %b = icmp eq i32 %r, 0
  br i1 %b, label %latch, label %exit
exit:
  ret i32 %r
}
