; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -global-isel -verify-machineinstrs -o - %s
; With %n = 2 the result is element 2. llc sets M0 to 2, and s_movrels_b64 reads the register pair
; two further on, which is element 1. An odd index names no aligned pair at all.
define amdgpu_cs void @f(ptr addrspace(1) %p, <8 x i64> inreg %v, i32 inreg %n) {
  %i = and i32 %n, 6
  %r = extractelement <8 x i64> %v, i32 %i
  store i64 %r, ptr addrspace(1) %p
  ret void
}
