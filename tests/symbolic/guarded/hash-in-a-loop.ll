  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %state = phi i32 [ -2128831035, %entry ], [ %more, %loop ]
  %q = getelementptr i32, ptr addrspace(1) %p, i64 %i
  %word = load i32, ptr addrspace(1) %q
  %mixed = xor i32 %state, %word
  %more = mul i32 %mixed, 16777619
  %next = add i64 %i, 1
  %go = icmp ult i64 %next, 6
  br i1 %go, label %loop, label %test
test:
  %rare = icmp eq i32 %more, 305419896
