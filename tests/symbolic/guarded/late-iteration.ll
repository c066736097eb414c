  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %go = icmp ult i32 %next, %w
  br i1 %go, label %loop, label %test
test:
  %rare = icmp eq i32 %more, 6105
