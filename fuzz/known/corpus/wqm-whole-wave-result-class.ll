; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1200 -verify-machineinstrs -o - %s
; The select reads the result of init.whole.wave, and the verifier rejects si-wqm's output.
define amdgpu_cs_chain void @f(ptr addrspace(1) inreg %out, i32 %x, i32 %y) {
  %came = call i1 @llvm.amdgcn.init.whole.wave()
  %v = select i1 %came, i32 %x, i32 %y
  store i32 %v, ptr addrspace(1) %out
  ret void
}
