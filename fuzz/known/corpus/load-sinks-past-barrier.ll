; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -verify-machineinstrs -o - %s
; The load must happen ahead of the barrier, behind which another wave may overwrite the word. llc
; sinks it out of the loop, past the barrier and both fences. MachineSink relies on
; MachineInstr::isSafeToMove to note stores on the way, and neither ATOMIC_FENCE nor S_BARRIER
; counts as one.
@shared = internal addrspace(3) global [64 x i32] poison

define amdgpu_cs void @f(ptr addrspace(1) inreg %out, i32 inreg %n) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr addrspace(3) @shared
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %next = add i32 %i, 1
  %again = icmp ult i32 %i, %n
  br i1 %again, label %loop, label %done

done:
  store i32 %v, ptr addrspace(1) %out
  ret void
}
declare void @llvm.amdgcn.s.barrier()
