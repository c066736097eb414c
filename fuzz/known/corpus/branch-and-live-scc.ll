; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx908 -O1 -o - %s
; The S_AND of the compare's mask with EXEC serves the branch, and its SCC serves the select.
; SIPreEmitPeephole::optimizeVccBranch erases it, as the compare has already masked VCC. The
; S_CSELECT then reads a stale SCC, and may store %n where 64 is due. The verifier objects too.
define amdgpu_cs void @f(ptr addrspace(1) inreg %out, float inreg %x, float inreg %s, i32 inreg %n) {
entry:
  %y = call float @llvm.copysign.f32(float %x, float %s)
  %c = fcmp ugt float 2.0, %y
  br i1 %c, label %exit, label %then
then:
  %r = select i1 %c, i32 %n, i32 64
  store i32 %r, ptr addrspace(1) %out
  br label %exit
exit:
  ret void
}
declare float @llvm.copysign.f32(float, float)
