; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; %last is bytes 17 to 24 of %in, but llc loads bytes 16 to 23. In splitChainByContiguity, %inner
; starts a new chain, since it overlaps %wide by no whole number of elements. But the end of the chain
; is still taken to be that of %wide, so %last joins %inner, and the two become one <2 x i64> at byte 8.
; A build with assertions stops in splitChainByAlignment.
define i64 @f(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %p1 = getelementptr inbounds i8, ptr addrspace(1) %in, i64 1
  %p8 = getelementptr inbounds i8, ptr addrspace(1) %in, i64 8
  %p17 = getelementptr inbounds i8, ptr addrspace(1) %in, i64 17
  %inner = load i64, ptr addrspace(1) %p8, align 8
  %wide = load <2 x i64>, ptr addrspace(1) %p1, align 1
  %last = load i64, ptr addrspace(1) %p17, align 1
  store <2 x i64> %wide, ptr addrspace(1) %out
  %r = xor i64 %inner, %last
  ret i64 %r
}
