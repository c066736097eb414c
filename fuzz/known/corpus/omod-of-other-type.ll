; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The two halves are doubled as one float, which adds 0x800000 to their bits. llc puts mul:2 on the
; conversion, which does not give a float. SIFoldOperandsImpl::tryFoldOMod does not look at the type
; of the result.
define amdgpu_ps float @f(float %x, float %y) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %s = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %x, float %y)
  %f = bitcast <2 x half> %s to float
  %r = fmul nsz float %f, 2.0
  ret float %r
}
declare <2 x half> @llvm.amdgcn.cvt.pkrtz(float, float)
