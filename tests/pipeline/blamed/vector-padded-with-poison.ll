; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx950 %s
; GUILTY: amdgpu-isel
; amdgpu-late-codegenprepare joins the bytes and some poison into a word, which does no harm.
declare i8 @llvm.ctlz.i8(i8, i1)
define amdgpu_gfx i32 @f(ptr addrspace(1) %out, ptr addrspace(4) %in, i8 signext %v26, i32 %v58) #0 {
entry:
  %t1 = call amdgpu_gfx <2 x i8> @f.1(ptr addrspace(1) %out, ptr addrspace(4) %in)
  %t7 = call i8 @llvm.ctlz.i8(i8 %v26, i1 true)
  %t8 = icmp ne i8 %v26, 0
  %t9 = select i1 %t8, i8 %t7, i8 -1
  %t14 = icmp slt i8 %t9, %v26
  br i1 %t14, label %else11, label %then10
then10:
  br label %endif13
else11:
  store <2 x i8> %t1, ptr addrspace(1) %out, align 2
  br label %endif13
endif13:
  ret i32 %v58
}
define internal amdgpu_gfx <2 x i8> @f.1(ptr addrspace(1) %out, ptr addrspace(4) %in) #0 {
entry:
  ret <2 x i8> zeroinitializer
}
attributes #0 = { convergent }
