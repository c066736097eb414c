  %q = load ptr addrspace(1), ptr addrspace(1) %p
  %a1 = load i64, ptr addrspace(1) %q
  %a2 = add i64 %a1, 1234567
  %rare = icmp eq i64 %a2, 727905341920923785
