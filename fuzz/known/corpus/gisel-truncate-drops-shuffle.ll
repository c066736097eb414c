; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -global-isel -verify-machineinstrs -o - %s
; The last two elements must repeat the second. CombinerHelper::matchUseVectorTruncate does not ask
; which result of the G_UNMERGE_VALUES each element is. It pads %pair with undefined elements, so llc
; leaves the high word of the load in v3.
define <4 x i32> @f(ptr addrspace(1) %in) {
  %pair = load <2 x i64>, ptr addrspace(1) %in
  %four = shufflevector <2 x i64> %pair, <2 x i64> poison, <4 x i32> <i32 0, i32 1, i32 1, i32 1>
  %r = trunc <4 x i64> %four to <4 x i32>
  ret <4 x i32> %r
}
