; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; Reductions and scans in whole wave mode, and shaders that set their own EXEC.

define amdgpu_cs void @row_scan(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  %x0 = call i32 @llvm.amdgcn.set.inactive.i32(i32 %i, i32 0)
  %y0 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x0, i32 273, i32 15, i32 15, i1 0)
  %x1 = add i32 %x0, %y0
  %y1 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x1, i32 274, i32 15, i32 15, i1 0)
  %x2 = add i32 %x1, %y1
  %y2 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x2, i32 276, i32 15, i32 15, i1 0)
  %x3 = add i32 %x2, %y2
  %y3 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x3, i32 280, i32 15, i32 15, i1 0)
  %x4 = add i32 %x3, %y3
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %x4)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @row_reduction(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  %x0 = call i32 @llvm.amdgcn.set.inactive.i32(i32 %i, i32 -1)
  %y0 = call i32 @llvm.amdgcn.update.dpp.i32(i32 -1, i32 %x0, i32 273, i32 15, i32 15, i1 0)
  %x1 = and i32 %x0, %y0
  %y1 = call i32 @llvm.amdgcn.update.dpp.i32(i32 -1, i32 %x1, i32 274, i32 15, i32 15, i1 0)
  %x2 = and i32 %x1, %y1
  %y2 = call i32 @llvm.amdgcn.update.dpp.i32(i32 -1, i32 %x2, i32 276, i32 15, i32 15, i1 0)
  %x3 = and i32 %x2, %y2
  %y3 = call i32 @llvm.amdgcn.update.dpp.i32(i32 -1, i32 %x3, i32 280, i32 15, i32 15, i1 0)
  %x4 = and i32 %x3, %y3
  %low = call i32 @llvm.amdgcn.readlane.i32(i32 %x4, i32 15)
  %high = call i32 @llvm.amdgcn.readlane.i32(i32 %x4, i32 31)
  %both = and i32 %low, %high
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %both)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @butterfly_by_swizzle(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  %x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %i, i32 0)
  %a = call i32 @llvm.amdgcn.ds.swizzle(i32 %x, i32 1055)
  %b = xor i32 %x, %a
  %c = call i32 @llvm.amdgcn.ds.swizzle(i32 %b, i32 2079)
  %d = xor i32 %b, %c
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %d)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @scan_in_if(<4 x i32> inreg %buf, i32 %i, i32 %j) {
entry:
  %c = icmp ult i32 %i, 7
  br i1 %c, label %then, label %end
then:
  %x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %j, i32 0)
  %y = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 15, i32 15, i1 0)
  %z = add i32 %x, %y
  %sum = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %z)
  br label %end
end:
  %r = phi i32 [ %sum, %then ], [ 0, %entry ]
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @scan_in_loop(<4 x i32> inreg %buf, i32 %i, i32 %j) {
entry:
  %limit = and i32 %i, 3
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %acc = phi i32 [ %j, %entry ], [ %r, %loop ]
  %x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %acc, i32 0)
  %y = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 15, i32 15, i1 0)
  %z = or i32 %x, %y
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %z)
  %next = add i32 %n, 1
  %more = icmp ult i32 %n, %limit
  br i1 %more, label %loop, label %end
end:
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @two_scans(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  %x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %i, i32 0)
  %y = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 15, i32 15, i1 0)
  %a = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %y)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %a, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  %b = mul i32 %a, %j
  %z = call i32 @llvm.amdgcn.set.inactive.i32(i32 %b, i32 1)
  %q = call i32 @llvm.amdgcn.update.dpp.i32(i32 1, i32 %z, i32 257, i32 15, i32 15, i1 0)
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %q)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @wide_values(i32 %i, ptr addrspace(1) %p) {
  %a = zext i32 %i to i64
  %b = shl i64 %a, 20
  %x = call i64 @llvm.amdgcn.set.inactive.i64(i64 %b, i64 0)
  %y = call i64 @llvm.amdgcn.update.dpp.i64(i64 0, i64 %x, i32 273, i32 15, i32 15, i1 0)
  %z = xor i64 %x, %y
  %r = call i64 @llvm.amdgcn.strict.wwm.i64(i64 %z)
  store i64 %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_cs void @set_inactive_without_wwm(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  %x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %i, i32 42)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %x, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @scan_across_scalar_compare(<4 x i32> inreg %buf, i32 inreg %s, i32 inreg %s2, i32 %i) {
  %c = icmp ult i32 %s, 3
  %k = select i1 %c, i32 %s2, i32 9
  %a = add i32 %i, %k
  %x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %a, i32 0)
  %y = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 15, i32 15, i1 0)
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %y)
  %o = select i1 %c, i32 16, i32 %s2
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %o, i32 0, i32 0)
  ret void
}

define amdgpu_ps void @scan_after_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i) {
  %a = fmul float %u, %v
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %n = bitcast float %t to i32
  %x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %n, i32 0)
  %y = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 15, i32 15, i1 0)
  %z = add i32 %x, %y
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %z)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  ret void
}

define amdgpu_ps void @scan_after_kill(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  %c = icmp ne i32 %i, 3
  call void @llvm.amdgcn.kill(i1 %c)
  %x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %j, i32 0)
  %y = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 15, i32 15, i1 0)
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %y)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @atomic_sum_per_wave(<4 x i32> inreg %buf, i32 %i, i32 %j) {
entry:
  %x0 = call i32 @llvm.amdgcn.set.inactive.i32(i32 %i, i32 0)
  %y0 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x0, i32 273, i32 15, i32 15, i1 0)
  %x1 = add i32 %x0, %y0
  %y1 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x1, i32 274, i32 15, i32 15, i1 0)
  %x2 = add i32 %x1, %y1
  %y2 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x2, i32 276, i32 15, i32 15, i1 0)
  %x3 = add i32 %x2, %y2
  %y3 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x3, i32 280, i32 15, i32 15, i1 0)
  %x4 = add i32 %x3, %y3
  %low = call i32 @llvm.amdgcn.readlane.i32(i32 %x4, i32 15)
  %total = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %low)
  %shifted = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x4, i32 273, i32 15, i32 15, i1 0)
  %before = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %shifted)
  %first = icmp eq i32 %j, 0
  br i1 %first, label %once, label %end
once:
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 %total, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  br label %end
end:
  %base = phi i32 [ %old, %once ], [ 0, %entry ]
  %r = add i32 %base, %before
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @optimized_uniform_atomic(<4 x i32> inreg %buf, i32 inreg %s, i32 %i) {
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 5, <4 x i32> %buf, i32 %s, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %old, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @optimized_divergent_atomic(<4 x i32> inreg %buf, i32 inreg %s, i32 %i, i32 %j) {
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 %j, <4 x i32> %buf, i32 %s, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %old, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  ret void
}

define amdgpu_ps void @optimized_pixel_atomic(<4 x i32> inreg %buf, i32 inreg %s, float %u, i32 %i) {
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 1, <4 x i32> %buf, i32 %s, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %old, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %u, float %u, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_cs void @fixed_exec(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  call void @llvm.amdgcn.init.exec(i64 255)
  %a = add i32 %i, %j
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %a, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @exec_from_input(<4 x i32> inreg %buf, i32 inreg %s, i32 inreg %s2, i32 %i, i32 %j) {
  call void @llvm.amdgcn.init.exec.from.input(i32 %s, i32 8)
  %a = add i32 %i, %s2
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %a, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @fixed_exec_with_scan(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  call void @llvm.amdgcn.init.exec(i64 21845)
  %x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %i, i32 0)
  %y = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 274, i32 15, i32 15, i1 0)
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %y)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}
