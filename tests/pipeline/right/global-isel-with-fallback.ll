; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -mattr=-real-true16 -O0 -global-isel -global-isel-abort=0 -verify-machineinstrs -o - %s
; si-fix-sgpr-copies is in this pipeline, but skips what GlobalISel has selected.

define amdgpu_cs void @f(ptr addrspace(1) inreg %out, i32 inreg %u1, i32 %v22) #0 {
entry:
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %row = shl nuw nsw i32 %lane, 9
  %t35 = zext i32 %row to i64
  %slots = getelementptr inbounds i8, ptr addrspace(1) %out, i64 %t35
  %t8 = icmp ne i32 %u1, 0
  %t23 = atomicrmw umin ptr addrspace(1) %slots, i32 %v22 syncscope("workgroup") monotonic, align 4
  %stored34.t8 = zext i1 %t8 to i32
  store i32 %stored34.t8, ptr addrspace(1) %slots, align 1
  ret void
}

attributes #0 = { convergent }
