; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1010 -global-isel -verify-machineinstrs -o - %s
; llc crashes in the legalizer. With assertions, one such load is enough, and it stops in LLT::vector
; with "invalid number of vector elements": the legalizer asks for a vector of one element.
define <4 x i1> @f(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %a = load <4 x i24>, ptr addrspace(1) %p, align 8
  %b = load <4 x i24>, ptr addrspace(1) %q, align 8
  %less = icmp slt <4 x i24> %a, %b
  ret <4 x i1> %less
}
