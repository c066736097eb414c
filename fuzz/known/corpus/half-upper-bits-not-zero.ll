; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; The result is the low half of the sum, with zeros above it. llc returns both halves.
; AMDGPUDAGToDAGISel::fp16SrcZerosHighBits says that FCANONICALIZE clears the upper half, so the
; zext is dropped, but a canonicalize of a canonical value is only a copy. The same list has FMED3,
; FMIN3 and FMAX3, whose GFX9 instructions keep the upper half of their register.
define i32 @f(<2 x half> %a, <2 x half> %b, ptr addrspace(1) %p) {
  %s = fadd <2 x half> %a, %b
  store <2 x half> %s, ptr addrspace(1) %p
  %e = extractelement <2 x half> %s, i32 0
  %m = call half @llvm.canonicalize.f16(half %e)
  %i = bitcast half %m to i16
  %r = zext i16 %i to i32
  ret i32 %r
}
declare half @llvm.canonicalize.f16(half)
