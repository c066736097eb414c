; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -verify-machineinstrs -o - %s
; Bits 24 to 31 of %y take part in the product. The multiplication becomes a MUL_U24, which ignores
; them, so the mask is dropped. A pattern then joins it with the addition into V_MAD_U64_U32, which
; reads all 32 bits.
define i64 @f(i64 %x, i64 %y, i64 %z) {
  %high = lshr i64 %x, 48
  %low = and i64 %y, 16777215
  %product = mul i64 %high, %low
  %r = add i64 %product, %z
  ret i64 %r
}
