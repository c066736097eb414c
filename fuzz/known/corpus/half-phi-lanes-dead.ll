; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -verify-machineinstrs -o - %s
; With %n not 0, the low half of the result is trunc(%u). llc emits no v_trunc_f16, and leaves that half
; undefined. si-fix-sgpr-copies moves the uniform PHI %low to a 32-bit VGPR, and leaves it as the lo16
; operand of a REG_SEQUENCE. detect-dead-lanes then finds no lane of that register used.
define amdgpu_cs void @f(half inreg %u, i32 inreg %n, ptr addrspace(1) %out, half %v) {
entry:
  %skip = icmp eq i32 %n, 0
  br i1 %skip, label %join, label %then

then:
  %whole = call half @llvm.trunc.f16(half %u)
  %twice = fadd half %v, %v
  br label %join

join:
  %low = phi half [ %u, %entry ], [ %whole, %then ]
  %high = phi half [ %v, %entry ], [ %twice, %then ]
  %one = insertelement <2 x half> poison, half %low, i32 0
  %pair = insertelement <2 x half> %one, half %high, i32 1
  store <2 x half> %pair, ptr addrspace(1) %out
  ret void
}
declare half @llvm.trunc.f16(half)
