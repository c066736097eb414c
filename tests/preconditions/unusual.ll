; Functions on which the real pipeline comes close to breaking a precondition.

declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.trap()
declare void @llvm.amdgcn.endpgm()
declare void @llvm.write_register.i64(metadata, i64)
declare float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32>, i32, i32, i32)
declare void @llvm.amdgcn.kill(i1)
declare void @llvm.amdgcn.wqm.demote(i1)
declare void @llvm.amdgcn.init.exec.from.input(i32, i32)
declare i32 @llvm.amdgcn.strict.wwm.i32(i32)
declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32)
declare void @callee()

define void @nothing() {
  ret void
}

define i32 @constant() {
  ret i32 7
}

define float @indexed_in_a_branch(<16 x float> %v, i32 %i, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %w = insertelement <16 x float> %v, float 1.0, i32 %i
  %j = add i32 %i, 3
  %e = extractelement <16 x float> %w, i32 %j
  br label %join
join:
  %r = phi float [ %e, %then ], [ 0.0, %entry ]
  ret float %r
}

define float @waterfall_in_a_loop(<4 x i32> %descriptor, i32 %n, ptr %f) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %descriptor, i32 %i, i32 0, i32 0)
  call void %f()
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret float %v
}

define void @trap_in_a_branch(i1 %c, ptr addrspace(1) %p) {
entry:
  br i1 %c, label %bad, label %good
bad:
  call void @llvm.trap()
  unreachable
good:
  store i32 1, ptr addrspace(1) %p
  ret void
}

define void @join_is_unreachable(i1 %c, ptr addrspace(1) %p) {
entry:
  br i1 %c, label %then, label %join
then:
  store volatile i32 1, ptr addrspace(1) %p
  br label %join
join:
  unreachable
}

define amdgpu_kernel void @loop_exit_is_unreachable(ptr addrspace(1) %p, i32 %u) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %uniform = icmp eq i32 %u, 0
  br i1 %uniform, label %loop, label %done
loop:
  %v = load volatile i32, ptr addrspace(1) %p
  %more = icmp ult i32 %v, %id
  br i1 %more, label %loop, label %exit
exit:
  unreachable
done:
  ret void
}

define void @endless_in_a_branch(i1 %c, ptr addrspace(1) %p) {
entry:
  br i1 %c, label %loop, label %exit
loop:
  store volatile i32 1, ptr addrspace(1) %p
  br label %loop
exit:
  ret void
}

define void @end_in_a_branch(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  call void @llvm.amdgcn.endpgm()
  br label %join
join:
  tail call void @callee()
  ret void
}

define void @undefined_conditions(ptr addrspace(1) %p, i1 %c, i32 %x) {
entry:
  br i1 %c, label %loop, label %join
loop:
  %flag = phi i1 [ undef, %entry ], [ %more, %latch ]
  br i1 undef, label %latch, label %join
latch:
  %v = load volatile i32, ptr addrspace(1) %p
  %more = icmp ult i32 %v, %x
  br i1 %flag, label %loop, label %join
join:
  ret void
}

define void @writes_exec(i1 %c, i64 inreg %mask, ptr addrspace(1) %p) {
entry:
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr addrspace(1) %p
  br label %join
join:
  call void @llvm.write_register.i64(metadata !0, i64 %mask)
  ret void
}

define amdgpu_ps float @kills(float %x, i32 %n) {
entry:
  %c = fcmp olt float %x, 0.0
  br i1 %c, label %then, label %else
then:
  call void @llvm.amdgcn.kill(i1 false)
  br label %join
else:
  %keep = icmp ne i32 %n, 3
  call void @llvm.amdgcn.wqm.demote(i1 %keep)
  %large = fcmp ogt float %x, 2.0
  call void @llvm.amdgcn.kill(i1 %large)
  br label %join
join:
  ret float %x
}

define amdgpu_gs void @kill_in_a_geometry_shader(float %x, ptr addrspace(1) %p) {
  %c = fcmp olt float %x, 0.0
  call void @llvm.amdgcn.kill(i1 %c)
  store float %x, ptr addrspace(1) %p
  ret void
}

define amdgpu_vs float @lanes_from_an_argument(i32 inreg %count, i32 %x) {
  call void @llvm.amdgcn.init.exec.from.input(i32 %count, i32 8)
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 0)
  %sum = add i32 %all, %count
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %sum)
  %f = bitcast i32 %r to float
  ret float %f
}

!0 = !{!"exec"}
