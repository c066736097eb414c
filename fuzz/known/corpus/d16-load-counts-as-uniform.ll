; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; Each lane must compute on its own %x. llc follows buffer_load_short_d16_hi with v_readfirstlane_b32,
; so all lanes return the first lane's result. A private load is a source of divergence, but the
; LOAD_D16_HI node that replaces it is not, and its operands are uniform. The arithmetic only has to be
; long enough for si-fix-sgpr-copies to keep it scalar.
define i32 @f(i32 %x) {
  %slot = alloca i32, addrspace(5)
  store volatile i32 %x, ptr addrspace(5) %slot
  %half = load volatile i16, ptr addrspace(5) %slot
  %pair = insertelement <2 x i16> <i16 1, i16 0>, i16 %half, i32 1
  %word = bitcast <2 x i16> %pair to i32
  %a = mul i32 %word, 77
  %b = xor i32 %a, 5
  %c = mul i32 %b, 77
  %d = xor i32 %c, 9
  %e = mul i32 %d, 77
  ret i32 %e
}
