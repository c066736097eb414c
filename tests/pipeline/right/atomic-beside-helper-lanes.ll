; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -mattr=+wavefrontsize64 -O0 %s
; The sample turns helper lanes on, and they owe no atomic.
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32, <4 x i32>, i32, i32, i32)
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare float @llvm.amdgcn.image.sample.2d.f32.f32.v8i32.v4i32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
define amdgpu_ps void @f(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %buffer) #0 {
entry:
  %t79 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %row = shl nuw nsw i32 %t79, 9
  %t8 = call float @llvm.amdgcn.image.sample.2d.f32.f32.v8i32.v4i32(i32 1, float 0.000000e+00, float 0.000000e+00, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %t9 = bitcast float %t8 to i32
  %t46 = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 -1, <4 x i32> %buffer, i32 %row, i32 0, i32 0)
  %t77 = bitcast i32 %t9 to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t77, float 0.000000e+00, float %t77, float 0.000000e+00, i1 true, i1 true)
  ret void
}
attributes #0 = { convergent }
