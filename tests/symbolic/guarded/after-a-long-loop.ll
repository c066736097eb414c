  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
  store i32 %i, ptr addrspace(1) %q
  %next = add i32 %i, 1
  %go = icmp ult i32 %next, 300
  br i1 %go, label %loop, label %test
test:
  %a1 = mul i32 %w, 2654435761
  %rare = icmp eq i32 %a1, 987654321
