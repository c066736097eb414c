  %a1 = icmp ugt i32 %v, 1000
  %a2 = call i64 @llvm.amdgcn.ballot.i64(i1 %a1)
  %a3 = xor i64 %a2, 1085102592571150095
  %rare = icmp eq i64 %a3, 81985529216486895
