"""llc's names for the passes that the new pass manager's banners call by their classes."""

from __future__ import annotations

from typing import Final

_PAIRS: Final = """
    AMDGPUAnnotateUniformValues amdgpu-annotate-uniform
    AMDGPUAtomicOptimizer amdgpu-atomic-optimizer
    AMDGPUCodeGenPrepare amdgpu-codegenprepare
    AMDGPUISelDAGToDAG amdgpu-isel
    AMDGPUInsertDelayAlu amdgpu-insert-delay-alu
    AMDGPULateCodeGenPrepare amdgpu-late-codegenprepare
    AMDGPULowerKernelArguments amdgpu-lower-kernel-arguments
    AMDGPULowerModuleLDS amdgpu-lower-module-lds
    AMDGPULowerVGPREncoding amdgpu-lower-vgpr-encoding
    AMDGPUMarkLastScratchLoad amdgpu-mark-last-scratch-load
    AMDGPUPreloadKernArgProlog amdgpu-preload-kern-arg-prolog
    AMDGPUPrepareAGPRAlloc amdgpu-prepare-agpr-alloc
    AMDGPUPromoteAlloca amdgpu-promote-alloca
    AMDGPUReserveWWMRegs amdgpu-reserve-wwm-regs
    AMDGPURewriteUndefForPHI amdgpu-rewrite-undef-for-phi
    AMDGPUUniformIntrinsicCombine amdgpu-uniform-intrinsic-combine
    AMDGPUUnifyDivergentExitNodes amdgpu-unify-divergent-exit-nodes
    AMDGPUWaitSGPRHazards amdgpu-wait-sgpr-hazards
    AtomicExpand atomic-expand
    BranchFolder branch-folder
    BranchRelaxation branch-relaxation
    CodeGenPrepare codegenprepare
    DeadMachineInstructionElim dead-mi-elimination
    DetectDeadLanes detect-dead-lanes
    EarlyMachineLICM early-machinelicm
    EarlyTailDuplicate early-tailduplication
    ExpandPostRAPseudos postrapseudos
    FEntryInserter fentry-insert
    FinalizeISel finalize-isel
    FixIrreducible fix-irreducible
    FixupStatepointCallerSaved fixup-statepoint-caller-saved
    GCNCreateVOPD gcn-create-vopd
    GCNDPPCombine gcn-dpp-combine
    GCNNSAReassign amdgpu-nsa-reassign
    GCNPreRALongBranchReg amdgpu-pre-ra-long-branch-reg
    GCNPreRAOptimizations amdgpu-pre-ra-optimizations
    GCNRewritePartialRegUses rewrite-partial-reg-uses
    InitUndef init-undef
    LiveDebugValues livedebugvalues
    LoadStoreVectorizer load-store-vectorizer
    LocalStackSlotAllocation localstackalloc
    MachineBlockPlacement block-placement
    MachineCSE machine-cse
    MachineCopyPropagation machine-cp
    MachineLICM machinelicm
    MachineLateInstrsCleanup machine-latecleanup
    MachineSanitizerBinaryMetadata machine-sanmd
    MachineScheduler machine-scheduler
    MachineSinking machine-sink
    OptimizePHIs opt-phis
    PHIElimination phi-node-elimination
    PeepholeOptimizer peephole-opt
    PostMachineScheduler postmisched
    PostRAHazardRecognizer post-RA-hazard-rec
    PostRAMachineSinking postra-machine-sink
    ProcessImplicitDefs processimpdefs
    PrologEpilogInserter prologepilog
    RAGreedy greedy
    RegAllocFast regallocfast
    RegUsageInfoCollector RegUsageInfoCollector
    RegUsageInfoPropagation reg-usage-propagation
    RegisterCoalescer register-coalescer
    RemoveLoadsIntoFakeUses remove-loads-into-fake-uses
    RemoveRedundantDebugValues removeredundantdebugvalues
    RenameIndependentSubregs rename-independent-subregs
    SIAnnotateControlFlow si-annotate-control-flow
    SIFixSGPRCopies si-fix-sgpr-copies
    SIFixVGPRCopies si-fix-vgpr-copies
    SIFoldOperands si-fold-operands
    SIFormMemoryClauses si-form-memory-clauses
    SIInsertHardClauses si-insert-hard-clauses
    SIInsertWaitcnts si-insert-waitcnts
    SILateBranchLowering si-late-branch-lowering
    SILoadStoreOptimizer si-load-store-opt
    SILowerControlFlow si-lower-control-flow
    SILowerI1Copies si-i1-copies
    SILowerSGPRSpills si-lower-sgpr-spills
    SILowerWWMCopies si-lower-wwm-copies
    SIMemoryLegalizer si-memory-legalizer
    SIModeRegister si-mode-register
    SIOptimizeExecMasking si-optimize-exec-masking
    SIOptimizeExecMaskingPreRA si-optimize-exec-masking-pre-ra
    SIOptimizeVGPRLiveRange si-opt-vgpr-liverange
    SIPeepholeSDWA si-peephole-sdwa
    SIPostRABundler si-post-ra-bundler
    SIPreAllocateWWMRegs si-pre-allocate-wwm-regs
    SIPreEmitPeephole si-pre-emit-peephole
    SIShrinkInstructions si-shrink-instructions
    SIWholeQuadMode si-wqm
    SelectionDAGISel amdgpu-isel
    ShrinkWrap shrink-wrap
    StackColoring stack-coloring
    StackFrameLayoutAnalysis stack-frame-layout
    StackSlotColoring stack-slot-coloring
    StructurizeCFG structurizecfg
    TailDuplicate tailduplication
    TwoAddressInstruction twoaddressinstruction
    UnifyLoopExits unify-loop-exits
    UnreachableMachineBlockElim unreachable-mbb-elimination
    VirtRegRewriter virtregrewriter
    XRayInstrumentation xray-instrumentation
""".split()
_NAMES: Final = dict(zip(_PAIRS[::2], _PAIRS[1::2], strict=True))


def pass_name(class_name: str) -> str:
    """The class's own name if it is not listed."""
    return _NAMES.get(class_name.removesuffix("Pass"), class_name)
