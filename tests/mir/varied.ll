; Makes llc print as many kinds of operand as it can.

@lds = addrspace(3) global [8 x i32] undef
@"odd; name, too" = addrspace(1) global i32 0

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @external(i32)

define amdgpu_kernel void @memory(ptr addrspace(1) %p, i32 %n) !dbg !3 {
entry:
  %slot = alloca [4 x i32], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !6
  call void @llvm.dbg.value(metadata i32 %id, metadata !5, metadata !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value)), !dbg !6
  %at = getelementptr [4 x i32], ptr addrspace(5) %slot, i32 0, i32 %n
  store volatile i32 %id, ptr addrspace(5) %at, !dbg !6
  %c = icmp ult i32 %id, 5
  br i1 %c, label %"then block", label %join.1
"then block":
  %old = atomicrmw add ptr addrspace(3) @lds, i32 %id syncscope("workgroup") seq_cst
  store i32 %old, ptr addrspace(1) @"odd; name, too"
  br label %join.1
join.1:
  %a = load volatile <4 x i32>, ptr addrspace(1) %p
  store <4 x i32> %a, ptr addrspace(1) %p
  ret void
}

define float @"it's: quoted"(float %x, double %y, i32 %i) #0 {
  %r = call i32 asm sideeffect "v_mov_b32 $0, $1 ; a, \22b\22 :: (c) {", "=&v,v,~{vcc}"(i32 %i)
  %t = call i32 asm "v_not_b32 $0, $0", "=v,0"(i32 %r)
  %e = call i32 @external(i32 %t)
  %f = sitofp i32 %e to float
  %g = fptrunc double %y to float
  %h = fadd nnan nsz float %f, 1.5
  %q = fdiv float %h, %g
  %c = fcmp olt float %q, %x
  %s = select i1 %c, float %q, float %x
  ret float %s
}

declare void @llvm.dbg.value(metadata, metadata, metadata)

attributes #0 = { nounwind "frame-pointer"="all" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "varied.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "memory", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "id", scope: !3, file: !1, type: !7)
!6 = !DILocation(line: 1, column: 1, scope: !3)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
