; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; Pixel shaders that interpolate attributes, with the intrinsics of gfx900.

define amdgpu_ps void @interpolate_export(i32 inreg %prim, float %u, float %v) {
  %x.p1 = call float @llvm.amdgcn.interp.p1(float %u, i32 0, i32 0, i32 %prim)
  %x = call float @llvm.amdgcn.interp.p2(float %x.p1, float %v, i32 0, i32 0, i32 %prim)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %x, float %x, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @interpolate_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, i32 inreg %prim, float %u, float %v) {
  %x.p1 = call float @llvm.amdgcn.interp.p1(float %u, i32 0, i32 0, i32 %prim)
  %x = call float @llvm.amdgcn.interp.p2(float %x.p1, float %v, i32 0, i32 0, i32 %prim)
  %y.p1 = call float @llvm.amdgcn.interp.p1(float %u, i32 1, i32 0, i32 %prim)
  %y = call float @llvm.amdgcn.interp.p2(float %y.p1, float %v, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %x, float %y, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %x, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @interpolate_in_if(i32 inreg %prim, float %u, float %v, i32 %i) {
entry:
  %c = icmp ult i32 %i, 5
  br i1 %c, label %then, label %end
then:
  %x.p1 = call float @llvm.amdgcn.interp.p1(float %u, i32 2, i32 0, i32 %prim)
  %x = call float @llvm.amdgcn.interp.p2(float %x.p1, float %v, i32 2, i32 0, i32 %prim)
  br label %end
end:
  %r = phi float [ %x, %then ], [ 0.0, %entry ]
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}
