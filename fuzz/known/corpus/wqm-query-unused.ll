; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1010 -O0 -verify-machineinstrs -o - %s
; At -O0 the unused query reaches si-wqm, and the verifier rejects the copy that replaces it.
define amdgpu_ps float @f(i1 %keep, float %x) {
  %live = call i1 @llvm.amdgcn.live.mask()
  call void @llvm.amdgcn.kill(i1 %keep)
  ret float %x
}
