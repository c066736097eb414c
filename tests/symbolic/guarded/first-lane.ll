  %a1 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v)
  %a2 = mul i32 %a1, 40503
  %a3 = icmp eq i32 %a2, 19088743
  %a4 = icmp ne i32 %v, %a1
  %rare = and i1 %a3, %a4
