; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; With the debug value, the switch to Exact mode lands inside the strict bracket, and helper lanes
; store.
define amdgpu_ps float @f(ptr addrspace(8) inreg %buf, i32 inreg %s, i32 inreg %a, i32 inreg %b, float %x) !dbg !3 {
  %c = icmp eq i32 %s, 5
  %p = select i1 %c, i32 %a, i32 %b
  %bits = bitcast i32 %p to float
  %u = fadd float %x, %bits
  %w = call float @llvm.amdgcn.wqm.f32(float %u)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0), !dbg !7
    #dbg_value(i32 %lane, !5, !DIExpression(), !7)
  %all = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %lane)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %w, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %q = select i1 %c, i32 %b, i32 %s
  %sum = add i32 %all, %q
  %r = bitcast i32 %sum to float
  ret float %r
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = !DILocalVariable(name: "a", scope: !3, type: !4)
!7 = !DILocation(line: 1, scope: !3)
