; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx90a -verify-machineinstrs -o - %s
; %x - %moved becomes v_subrev_u32_dpp, which computes %moved - %x.
define i32 @f(i32 %x) {
  %moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 177, i32 15, i32 15, i1 true)
  %r = sub i32 %x, %moved
  ret i32 %r
}
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
