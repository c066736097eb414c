; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx942 -O0 -verify-machineinstrs -o - %s
; The source of the strict marker is in a class that holds both VGPRs and AGPRs. The marker accepts
; that, but the V_MOV_B32 that lowerCopyInstrs makes of it does not, and the verifier rejects it.
define amdgpu_cs void @f(ptr addrspace(1) inreg %out, i32 %x, i32 %y) {
entry:
  %product = mul i32 %x, %y
  %sum = add i32 %product, 1
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %sum)
  br label %next

next:
  %more = add i32 %r, %x
  store i32 %more, ptr addrspace(1) %out
  ret void
}
declare i32 @llvm.amdgcn.strict.wwm.i32(i32)
