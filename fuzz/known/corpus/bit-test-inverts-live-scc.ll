; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -verify-machineinstrs -o - %s
; For an odd %x, element 1 must become 9. llc changes neither element then, and both for an even %x.
; The block compares the AND with zero twice, `!=` and then `==`. SIInstrInfo::optimizeCompareInstr
; drops the first compare, so its select reads the SCC of the AND. For the second it turns the AND
; into S_BITCMP0, without looking for readers of SCC in between.
define amdgpu_cs void @f(ptr addrspace(1) inreg %out, i32 inreg %x, i32 inreg %y, <2 x i64> %v) {
entry:
  %bit = and i32 %x, 1
  %first = extractelement <2 x i64> %v, i32 %bit
  store volatile i64 %first, ptr addrspace(1) %out
  %c = icmp ne i32 %y, 0
  br i1 %c, label %then, label %end

then:
  %w = insertelement <2 x i64> %v, i64 9, i32 %bit
  store <2 x i64> %w, ptr addrspace(1) %out
  br label %end

end:
  ret void
}
