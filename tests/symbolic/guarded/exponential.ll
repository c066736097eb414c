  %a1 = call float @llvm.amdgcn.exp2.f32(float %g)
  %a2 = fcmp ogt float %a1, 777.25
  %a3 = fcmp olt float %a1, 777.265625
  %rare = and i1 %a2, %a3
