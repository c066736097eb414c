; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; With %x = 0x8000 and %y = 0 the result is 0xff80. v_ashrrev_i16 zeroes the upper half, so the zext
; needs no code. SIPeepholeSDWA::matchSDWAOperand then makes the shift an operand that is extended
; to all 32 bits, which gives 0xffffff80.
define i32 @f(i16 %x, i32 %y) {
  %a = ashr i16 %x, 8
  %z = zext i16 %a to i32
  %r = add i32 %z, %y
  ret i32 %r
}
