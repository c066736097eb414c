; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1200 -verify-machineinstrs -o - %s
; The verifier says "Illegal virtual register for instruction". The 32-bit DPP move is combined into
; V_MAD_U64_U32, whose 64-bit result is then tied to the move's 32-bit old value. Without the verifier
; llc prints v_mad_co_u64_u32_e64_dpp, although this target has no DPP for 64-bit instructions.
define amdgpu_cs void @f(ptr addrspace(1) %out, i32 %x, i32 %y) {
  %other = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 340, i32 15, i32 15, i1 true)
  %a = zext i32 %other to i64
  %b = zext i32 %y to i64
  %product = mul i64 %a, %b
  store i64 %product, ptr addrspace(1) %out
  ret void
}
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
