; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; Two debug values follow a demote, and si-wqm crashes as it splits the block there.
define amdgpu_ps void @f(ptr addrspace(8) inreg %buf, float %x) !dbg !3 {
  %keep = fcmp ogt float %x, 0.0, !dbg !7
  call void @llvm.amdgcn.wqm.demote(i1 %keep), !dbg !7
    #dbg_value(float 1.0, !5, !DIExpression(), !7)
    #dbg_value(float 2.0, !6, !DIExpression(), !7)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %x, ptr addrspace(8) %buf, i32 0, i32 0, i32 0), !dbg !7
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!5 = !DILocalVariable(name: "a", scope: !3, type: !4)
!6 = !DILocalVariable(name: "b", scope: !3, type: !4)
!7 = !DILocation(line: 1, scope: !3)
