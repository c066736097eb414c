; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; s_setreg turns the rounding of f16 and f64 upward, and the function returns so. Its caller takes
; the mode to be the default, and rounds its own results upward. SIModeRegister::getInstructionMode
; asks no mode of a call or a return.
define half @f(float %x) {
  %y = call half @llvm.fptrunc.round.f16.f32(float %x, metadata !"round.upward")
  ret half %y
}
declare half @llvm.fptrunc.round.f16.f32(float, metadata)
