; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; llc ends with "Broken function found". AMDGPUCodeGenPrepareImpl::foldBinOpIntoSelect folds the
; bitcast and the sum into the constants, and makes a select of four elements on a condition of two.
define <4 x i16> @f(<2 x i32> %x) {
  %c = icmp eq <2 x i32> %x, zeroinitializer
  %s = select <2 x i1> %c, <2 x i32> <i32 1, i32 2>, <2 x i32> <i32 300000, i32 400000>
  %b = bitcast <2 x i32> %s to <4 x i16>
  %r = add <4 x i16> %b, <i16 1, i16 2, i16 3, i16 4>
  ret <4 x i16> %r
}
