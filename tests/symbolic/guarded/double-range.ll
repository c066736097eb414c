  %d = bitcast i64 %m to double
  %a1 = fdiv double 3.0, %d
  %a2 = call double @llvm.fma.f64(double %a1, double %a1, double %d)
  %a3 = fcmp ogt double %a2, 777.25
  %a4 = fcmp olt double %a2, 777.2500009536743
  %rare = and i1 %a3, %a4
