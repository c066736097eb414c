; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -global-isel -verify-machineinstrs -o - %s
; llc does not finish, and its memory grows without bound; with assertions it fails in
; buildDeleteTrailingVectorElements. The alignment lets AMDGPULegalizerInfo::legalizeLoad widen the
; 48 bits to 64. But widenToNextPowerOf2 rounds up the number of elements, which is 2 already, so
; the same load is made and legalized again.
define void @f(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %v = load <2 x i24>, ptr addrspace(1) %in, align 8
  store <2 x i24> %v, ptr addrspace(1) %out, align 8
  ret void
}
