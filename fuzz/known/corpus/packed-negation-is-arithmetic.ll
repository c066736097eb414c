; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx90a -verify-machineinstrs -o - %s
; Only the sign bits may change, so 0x7f800001 must become 0xff800001. The negation is a
; v_pk_add_f32 with neg modifiers, which sets the quiet bit as well.
define amdgpu_cs void @f(ptr addrspace(1) %p) {
  %x = load <2 x float>, ptr addrspace(1) %p
  %bits = bitcast <2 x float> %x to <2 x i32>
  %set = or <2 x i32> %bits, <i32 -2147483648, i32 -2147483648>
  %r = bitcast <2 x i32> %set to <2 x float>
  store volatile <2 x float> %r, ptr addrspace(1) %p
  ret void
}
