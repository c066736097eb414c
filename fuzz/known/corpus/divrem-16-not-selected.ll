; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=-real-true16 -verify-machineinstrs -o - %s
; llc ends with "Cannot select: i16,i16 = udivrem", and likewise for sdivrem. Under minsize a
; division by a constant stays a division, and DAGCombiner::useDivRem joins it with the remainder.
; The target sets no action for UDIVREM and SDIVREM of i16, so they count as legal, and no pattern
; selects them.
define i16 @f(i16 %a) minsize {
  %quotient = udiv i16 %a, 7
  %remainder = urem i16 %a, 7
  %both = xor i16 %quotient, %remainder
  ret i16 %both
}
