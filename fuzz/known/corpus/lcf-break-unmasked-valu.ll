; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -verify-machineinstrs -o - %s
; The exit mask comes from v_readfirstlane_b32 and is not ANDed with EXEC, so lanes that were never
; active come on after the loop and store.
define amdgpu_cs void @f(ptr addrspace(8) inreg %buf, i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %ones = ashr i32 -256, %next
  %varying = or i32 %ones, %x
  %mask = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %varying)
  %done = call i1 @llvm.amdgcn.inverse.ballot.i32(i32 %mask)
  br i1 %done, label %exit, label %loop
exit:
  %bits = bitcast i32 %next to float
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %bits, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  ret void
}
