  %area = mul i32 %w, %h
  %big = icmp ugt i32 %w, 1023
  %tall = icmp ugt i32 %h, 1023
  %hd = icmp eq i32 %area, 2073600
  %both = and i1 %big, %tall
  %rare = and i1 %both, %hd
