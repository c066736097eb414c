; Frame objects of every kind, calls, and a kernel with LDS.

@lds = addrspace(3) global [8 x i32] undef

declare void @external(ptr addrspace(5), ptr addrspace(5))
declare i32 @llvm.amdgcn.workitem.id.y()

define i32 @callee([34 x i32] %a, ptr addrspace(5) byval(i64) %b) {
  %"x y" = alloca [4 x i32], align 16, addrspace(5)
  %n = alloca i32, addrspace(5)
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  store volatile i32 %y, ptr addrspace(5) %n
  call void @external(ptr addrspace(5) %n, ptr addrspace(5) %"x y")
  br label %later
later:
  %d = alloca i32, i32 4, addrspace(5)
  call void @external(ptr addrspace(5) %d, ptr addrspace(5) %b)
  %v = extractvalue [34 x i32] %a, 33
  ret i32 %v
}

define amdgpu_kernel void @kernel(i32 %x) {
  store volatile i32 %x, ptr addrspace(3) @lds
  %r = call i32 @callee([34 x i32] zeroinitializer, ptr addrspace(5) byval(i64) null)
  ret void
}
