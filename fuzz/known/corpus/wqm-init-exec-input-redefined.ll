; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; %u and %x are coalesced, so the lane count has two definitions. A build with assertions aborts;
; one without happens to take the right definition here.
define amdgpu_cs void @f(i32 inreg %u, ptr addrspace(1) %out, i32 %v) {
entry:
  call void @llvm.amdgcn.init.exec.from.input(i32 %u, i32 8)
  br label %loop
loop:
  %x = phi i32 [%u, %entry], [%y, %loop]
  store volatile i32 %x, ptr addrspace(1) %out
  %y = add i32 %x, 1
  %a = and i32 %y, 3
  %c = icmp ne i32 %a, 0
  br i1 %c, label %loop, label %end
end:
  ret void
}
