; Brings out most encodings in LLVM 14 to 22. The test finds each odd constant by its operand's name.

define amdgpu_ps void @shader(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %buffer,
                              float %x, float %y, i32 %i) {
  %texel = call <2 x float> @llvm.amdgcn.image.sample.2d.v2f32.f32(i32 5, float %x, float %y, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %r = extractelement <2 x float> %texel, i32 0
  %g = extractelement <2 x float> %texel, i32 1
  %keep = fcmp olt float %r, 1.0
  call void @llvm.amdgcn.kill(i1 %keep)
  %at = add nuw i32 %i, 44
  %loaded = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buffer, i32 44, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %g, <4 x i32> %buffer, i32 %at, i32 0, i32 0)
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 %i, <4 x i32> %buffer, i32 44, i32 0, i32 0)
  call void @llvm.amdgcn.raw.tbuffer.store.i32(i32 %old, <4 x i32> %buffer, i32 44, i32 0, i32 22, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 3, i32 15, float %r, float %g, float %loaded, float %x, i1 1, i1 1)
  ret void
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, ptr %flat, ptr addrspace(3) %lds, i32 %n) {
entry:
  %stack = alloca [40 x i32], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %far = getelementptr i32, ptr addrspace(1) %own, i32 11
  %v = load volatile i32, ptr addrspace(1) %far
  %filled = call i32 @llvm.amdgcn.set.inactive.i32(i32 %v, i32 7)
  %shifted = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %filled, i32 275, i32 15, i32 15, i1 1)
  %sum = add i32 %shifted, %filled
  %whole = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %sum)
  %small = icmp ult i32 %whole, %n
  br i1 %small, label %loop, label %end

loop:
  %k = phi i32 [ %id, %entry ], [ %next, %loop ]
  %slot = getelementptr i32, ptr addrspace(5) %stack, i32 %k
  store volatile i32 %k, ptr addrspace(5) %slot
  %got = atomicrmw xchg ptr addrspace(3) %lds, i32 %k monotonic
  %byte = and i32 %got, 255
  %high = lshr i32 %v, 16
  %step = mul i32 %byte, %high
  %next = add i32 %k, %step
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %end

end:
  %h = load volatile half, ptr %flat
  %hh = call half @llvm.fma.f16(half %h, half %h, half 2.0)
  %ha = fadd half %hh, %h
  store volatile half %ha, ptr %flat
  %pair = load volatile <2 x half>, ptr %flat
  %square = fmul <2 x half> %pair, %pair
  store volatile <2 x half> %square, ptr %flat
  %d = load volatile double, ptr %flat
  %q = fdiv double 3.0, %d
  store volatile double %q, ptr %flat
  %w = load volatile i64, ptr %flat
  %ww = mul i64 %w, %w
  %www = add i64 %ww, %w
  store volatile i64 %www, ptr %flat
  call void @callee(i32 %n)
  ret void
}

declare hidden void @callee(i32)
declare <2 x float> @llvm.amdgcn.image.sample.2d.v2f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare void @llvm.amdgcn.kill(i1)
declare float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32>, i32, i32, i32)
declare void @llvm.amdgcn.raw.buffer.store.f32(float, <4 x i32>, i32, i32, i32)
declare i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32, <4 x i32>, i32, i32, i32)
declare void @llvm.amdgcn.raw.tbuffer.store.i32(i32, <4 x i32>, i32, i32, i32, i32)
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32)
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i32 @llvm.amdgcn.strict.wwm.i32(i32)
declare half @llvm.fma.f16(half, half, half)
