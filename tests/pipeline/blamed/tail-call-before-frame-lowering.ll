; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a %s
; GUILTY: si-mode-register
; The lanes that hold the return address are saved only by frame lowering, so the tail call's
; return must not ask for them earlier.
declare half @llvm.fptrunc.round.f16.f32(float, metadata)

define internal i32 @same(i32 %x) noinline {
  ret i32 %x
}

define half @narrow(half %x) noinline {
  ret half %x
}

define half @f(i32 %x) {
  %y = call i32 @same(i32 %x)
  %wide = uitofp i32 %y to float
  %half = call half @llvm.fptrunc.round.f16.f32(float %wide, metadata !"round.downward")
  %result = tail call half @narrow(half %half)
  ret half %result
}
