; The switch branches on VCC, and a pass ahead of si-wqm leaves a live range of VCC behind.
define amdgpu_ps void @f(i32 inreg %u, i32 %a, i32 %b, i32 %n) {
entry:
  %turns = and i32 %n, 3
  br label %loop
loop:
  %x = phi i32 [%b, %entry], [%x.next, %latch]
  %y = phi i32 [0, %entry], [%y.next, %latch]
  %i = phi i32 [0, %entry], [%i.next, %latch]
  %i.next = add i32 %i, 1
  %again = icmp ult i32 %i, %turns
  br i1 %again, label %body, label %done
body:
  switch i32 %u, label %latch [i32 0, label %zero i32 1, label %one]
zero:
  br label %one
one:
  %z = phi i32 [%a, %body], [0, %zero]
  br label %latch
latch:
  %x.next = phi i32 [%a, %body], [%z, %one]
  %y.next = phi i32 [%y, %body], [0, %one]
  br label %loop
done:
  %fx = bitcast i32 %x to float
  %keep = fcmp oge float %fx, 0.0
  call void @llvm.amdgcn.kill(i1 %keep)
  %fy = bitcast i32 %y to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float 0.0, float %fy, float 0.0, float 0.0, i1 true, i1 true)
  ret void
}
