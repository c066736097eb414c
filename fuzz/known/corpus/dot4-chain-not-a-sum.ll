; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -verify-machineinstrs -o - %s
; The product %more is dropped, and %x becomes the accumulator of a v_dot4_u32_u8.
define amdgpu_kernel void @f(ptr addrspace(1) %out, i16 %x) {
  %low = and i16 %x, 4095
  %square = mul i16 %low, %low
  %both = call { i16, i1 } @llvm.smul.with.overflow.i16(i16 %square, i16 %x)
  %more = extractvalue { i16, i1 } %both, 0
  %r = add i16 %square, %more
  store i16 %r, ptr addrspace(1) %out
  ret void
}
declare { i16, i1 } @llvm.smul.with.overflow.i16(i16, i16)
