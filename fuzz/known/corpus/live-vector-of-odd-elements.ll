; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; llc ends with "Broken function found". LiveRegOptimizer in AMDGPULateCodeGenPrepare carries the
; vector across blocks as <2 x i32>. convertToOptType pads it with whole elements, but 24 does not
; divide 64, so it casts 48 bits to 64.
define void @f(ptr addrspace(1) %in, ptr addrspace(1) %out, i1 %c) {
entry:
  %v = load volatile <2 x i24>, ptr addrspace(1) %in
  br i1 %c, label %then, label %end

then:
  store <2 x i24> %v, ptr addrspace(1) %out
  br label %end

end:
  ret void
}
