; One of each thing that the grammar reads, for LLVM 22.

source_filename = "every \22thing\22"
target triple = "amdgcn-amd-amdhsa"
module asm "; a comment, not IR"

%pair = type { i8, %"inner one" }
%"inner one" = type <{ i16, <3 x float> }>
%hidden = type opaque
%0 = type {}

$group = comdat any
$own = comdat any

@lds = internal unnamed_addr addrspace(3) global [4 x i32] poison, align 16, !absolute_symbol !10
@table = addrspace(4) constant [2 x ptr] [ptr @helper, ptr null], section "s", comdat($group)
@text = private addrspace(4) constant [4 x i8] c"a\22\FF\00"
@record = weak addrspace(1) externally_initialized global %pair { i8 -1, %"inner one" <{ i16 2, <3 x float> splat (float 0x3FB99999A0000000) }> } #1
@outside = external addrspace(1) global %hidden
@floats = addrspace(1) global { half, bfloat, double, fp128, x86_fp80, float, %0 } { half 0xH7C01, bfloat 0xR3DCD, double -0.0, fp128 0xL00000000000000013FFF000000000000, x86_fp80 0xK3FFF8000000000000001, float 0x7FF0000020000000, %0 zeroinitializer }
@expression = addrspace(1) global i64 add (i64 ptrtoint (ptr addrspace(1) getelementptr inbounds (i8, ptr addrspace(1) @record, i64 4) to i64), i64 1)
@barrier = addrspace(3) global target("amdgcn.named.barrier", 0) poison
@0 = addrspace(1) global i128 -170141183460469231731687303715884105728
@"7" = addrspace(1) global ptr blockaddress(@control, %last)
@inside = alias i8, getelementptr (i8, ptr addrspace(1) @record, i64 2)
@other_name = alias float (float), ptr @helper

declare !kind !11 range(i32 -1, 1024) i32 @variadic(ptr noundef, ...)
declare void @callee(ptr addrspace(5) byval(%pair) align 8, ptr addrspace(5) sret(i64), i32 inreg signext)
declare token @llvm.experimental.convergence.entry()
declare i32 @llvm.read_register.i32(metadata)
declare i32 @personality(...)

define internal fastcc nofpclass(nan inf) float @helper(float %x) unnamed_addr #0 align 64 {
  ret float %x
}

define linkonce_odr protected <2 x i32> @own(<2 x i32> %v, i32, double %d, ptr addrspace(4) byref(i32) dereferenceable(4) %p) comdat {
  %2 = add nuw nsw i32 %0, -1
  %3 = or disjoint i32 %2, 2
  %"4" = udiv exact i32 %3, %2
  %c = icmp samesign ult <2 x i32> %v, <i32 1, i32 poison>
  %n = fneg fast double %d
  %q = fdiv nnan arcp double %n, 1.0e-01
  %t = fptrunc double %q to float
  %u = fcmp nsz true float %t, undef
  %r = call fastcc float @other_name(float %t), !fpmath !12
  %z = zext nneg i32 %"4" to i77
  %f = freeze i77 %z
  %s = select <2 x i1> %c, <2 x i32> %v, <2 x i32> zeroinitializer
  %e = extractelement <2 x i32> %s, i8 1
  %i = insertelement <2 x i32> %s, i32 %e, i32 0
  %w = shufflevector <2 x i32> %i, <2 x i32> poison, <3 x i32> <i32 1, i32 poison, i32 0>
  %a = insertvalue %pair undef, i16 3, 1, 0
  %b = extractvalue %pair %a, 1, 1
  %g = getelementptr nusw nuw %pair, ptr addrspace(1) @record, <2 x i32> %v, i32 1
  ret <2 x i32> %i
}

define amdgpu_kernel void @memory(ptr addrspace(1) noalias captures(none) %p) convergent "amdgpu-no-heap-ptr" "key"="va}l\22ue" !dbg !3 {
  %token = call token @llvm.experimental.convergence.entry()
  %slot = alloca %pair, i32 2, align 8, addrspace(5)
  %l = load atomic volatile i32, ptr addrspace(1) %p syncscope("agent") acquire, align 4, !range !13, !tbaa !14, !dbg !6
    #dbg_value(!DIArgList(i32 %l, i32 1), !5, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !6)
  store i32 %l, ptr addrspace(3) @lds, align 4
  %o = atomicrmw volatile uinc_wrap ptr addrspace(1) %p, i32 1 syncscope("workgroup-one-as") monotonic, align 4
  %x = cmpxchg weak ptr addrspace(1) %p, i32 0, i32 %o acq_rel acquire, align 4
  fence syncscope("wavefront") release
  call void @callee(ptr addrspace(5) byval(%pair) align 8 %slot, ptr addrspace(5) sret(i64) %slot, i32 inreg signext 1) convergent [ "convergencectrl"(token %token) ], !dbg !6
  %v = notail call i32 (ptr, ...) @variadic(ptr addrspacecast (ptr addrspace(4) @text to ptr), i128 0, ptr addrspace(1) @0) memory(read, argmem: readwrite)
  %m = call i32 @llvm.read_register.i32(metadata !{!"m0"})
  %y = call i32 asm sideeffect "v_mov_b32 $0, $1 ; \22", "=v,v"(i32 %m)
  %h = load ptr, ptr addrspace(4) @table, align 8, !invariant.load !11
  ret void
}

define i32 @control(i32 %n, ptr %to) personality ptr @personality {
entry:
  switch i32 %n, label %"a b" [
    i32 1, label %jump
    i32 -2, label %last
  ]
"a b":
  %i = phi i32 [ 0, %entry ], [ %next, %"a b" ]
  %next = va_arg ptr %to, i32
  %done = icmp eq i32 %i, %next
  br i1 %done, label %calls, label %"a b"
jump:
  indirectbr ptr %to, [label %last]
calls:
  invoke void %to() to label %assembly unwind label %pad
assembly:
  callbr void asm "", "!i"() to label %never [label %last]
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr null filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
never:
  unreachable
last:
  ret i32 0
}

attributes #0 = { nounwind alignstack=16 memory(none) "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
attributes #1 = { "on"="a variable" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !16}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "a, b.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "memory", file: !1, type: !4, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!4 = !DISubroutineType(types: !{null})
!5 = !DILocalVariable(name: "l", scope: !3, file: !1, type: !7)
!6 = !DILocation(line: 41, column: 1, scope: !8)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = distinct !DILexicalBlock(scope: !3, file: !1, line: 40)
!10 = !{i32 16, i32 17}
!11 = !{}
!12 = !{float 2.5}
!13 = !{i32 -2, i32 3, i32 5, i32 9}
!14 = !{!15, !15, i64 0}
!15 = !{!"int", !{!"root"}, i64 0}
!16 = !{i32 1, !"amdhsa_code_object_version", i32 600}
