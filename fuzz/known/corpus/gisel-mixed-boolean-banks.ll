; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -global-isel -verify-machineinstrs -o - %s
; With %a = 1, %b = 2 and lane 0 off, every active lane must store 1. The select becomes an OR with
; a freeze of %less. llc makes a lane mask of that with v_cmp_ne_u32, ORs it with the scalar boolean
; %zero, and keeps bit 0. That bit belongs to the inactive lane, so the lanes store 0.
define amdgpu_cs void @f(ptr addrspace(1) %p, i32 inreg %a, i32 inreg %b) {
  %zero = icmp eq i32 %a, 0
  %less = icmp ult i32 %a, %b
  %either = select i1 %zero, i1 true, i1 %less
  %v = zext i1 %either to i32
  store i32 %v, ptr addrspace(1) %p
  ret void
}
