; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx90a -verify-machineinstrs -o - %s
; The verifier says "Multiple connected components in live interval". The high half of %least sinks
; into %then, where nothing reads the low half. The coalescer puts both halves into one register.
; computeDeadValues marks the high half's definition `undef`, but does not report that the interval has
; come apart. Without the verifier the final code is right.
define i64 @f(ptr addrspace(1) %out, i64 %x, i64 %y, i32 %n) {
entry:
  %least = call i64 @llvm.smin.i64(i64 %x, i64 %y)
  %low = shl i64 %least, 60
  store i64 %low, ptr addrspace(1) %out
  %skip = icmp eq i32 %n, 0
  br i1 %skip, label %join, label %then

then:
  %both = and i64 %y, %least
  br label %join

join:
  %r = phi i64 [ %y, %entry ], [ %both, %then ]
  %sign = lshr i64 %r, 63
  ret i64 %sign
}
declare i64 @llvm.smin.i64(i64, i64)
