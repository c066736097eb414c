  %a1 = add i64 %m, %n
  %a2 = icmp eq i64 %a1, 1311768467463790320
  %a3 = icmp ugt i64 %m, 99999999999
  %a4 = icmp ugt i64 %n, 77777777777
  %a5 = and i1 %a3, %a4
  %rare = and i1 %a2, %a5
