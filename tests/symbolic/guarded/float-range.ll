  %a1 = fmul float %g, %g
  %a2 = fadd float %a1, 1.25
  %a3 = fmul float %a2, %g
  %a4 = fcmp ogt float %a3, 1234.5
  %a5 = fcmp olt float %a3, 1234.515625
  %rare = and i1 %a4, %a5
