; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -verify-machineinstrs -o - %s
; The assembly is outside the whole-wave code, but the pass takes only registers that nothing else
; uses.
define amdgpu_gfx i64 @f(i64 inreg %x) "amdgpu-num-vgpr"="40" {
  %a = call i64 @llvm.amdgcn.update.dpp.i64(i64 -1, i64 %x, i32 275, i32 15, i32 15, i1 true)
  %b = call i64 @llvm.amdgcn.update.dpp.i64(i64 0, i64 %a, i32 257, i32 4, i32 15, i1 true)
  %r = call i64 @llvm.amdgcn.strict.wwm.i64(i64 %b)
  call void asm sideeffect "", "~{v[0:31]},~{v[32:39]}"()
  ret i64 %r
}
declare i64 @llvm.amdgcn.update.dpp.i64(i64, i64, i32, i32, i32, i1)
declare i64 @llvm.amdgcn.strict.wwm.i64(i64)
