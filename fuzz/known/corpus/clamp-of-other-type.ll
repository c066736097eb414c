; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; The low half of the sum is clamped as a half. llc emits only v_add_f32 with clamp, which clamps
; the sum as a float. With %x = 0x40003800 and %y = 0 the result is 0.5, and llc gives the low half
; of 1.0, which is 0. SIFoldOperandsImpl::tryFoldClamp compares getClampMask, which is the same for
; every width of float.
define half @f(float %x, float %y) {
  %s = fadd float %x, %y
  %i = bitcast float %s to i32
  %t = trunc i32 %i to i16
  %h = bitcast i16 %t to half
  %a = call nnan half @llvm.maxnum.f16(half %h, half 0.0)
  %r = call nnan half @llvm.minnum.f16(half %a, half 1.0)
  ret half %r
}
declare half @llvm.maxnum.f16(half, half)
declare half @llvm.minnum.f16(half, half)
