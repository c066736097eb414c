; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; The caller puts 7 in s0, where the scratch descriptor belongs. The callee reads s16.
define i32 @f() {
  %r = call i32 @g(i32 inreg 7)
  ret i32 %r
}
define internal i32 @g(i32 inreg %x) noinline {
  ret i32 %x
}
