  %a1 = load i32, ptr addrspace(1) %p
  %a2 = mul i32 %a1, 7
  %rare = icmp eq i32 %a2, 1234567891
