  %a1 = urem i32 %w, 1009
  %a2 = udiv i32 %w, %h
  %a3 = icmp eq i32 %a1, 777
  %a4 = icmp eq i32 %a2, 54321
  %rare = and i1 %a3, %a4
