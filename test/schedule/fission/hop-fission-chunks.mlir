// A step stacks 1 KiB, so this budget is for 32 steps.
// DEFINE: %{fission} = hop-opt --hop-fission=chunk-bytes=32768
// RUN: sed 's/STEPS/?/' %s | %{fission} | FileCheck %s --check-prefixes=CHECK,UNEVEN
// RUN: sed 's/STEPS/101/' %s | %{fission} | FileCheck %s --check-prefixes=CHECK,UNEVEN
// RUN: sed 's/STEPS/100000/' %s | %{fission} | FileCheck %s --check-prefixes=CHECK,EVEN -DN=32
// RUN: sed 's/STEPS/100/' %s | %{fission} | FileCheck %s --check-prefixes=CHECK,EVEN -DN=25
// RUN: sed 's/STEPS/20/' %s | %{fission} | FileCheck %s --check-prefix=WHOLE

// Whatever the budget, a product gets from 128 to 512 rows.
// RUN: sed 's/STEPS/1024/' %s | hop-opt --hop-fission=chunk-bytes=1024 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,EVEN -DN=16
// RUN: sed 's/STEPS/1024/' %s | hop-opt --hop-fission=chunk-bytes=100000000 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,EVEN -DN=64

// It gets the most if its weight is many times the budget.
// RUN: sed 's/STEPS/1024/' %s | hop-opt --hop-fission=chunk-bytes=1000 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,EVEN -DN=64

// Rows of a `?` are counted at half their typical extent.
// RUN: sed 's/STEPS/1024/; s/8x32/?x32/; s/-> !s {/-> !s attributes {hop.typical_extent = 8} {/' %s \
// RUN:   | hop-opt --hop-fission=chunk-bytes=1024 | FileCheck %s --check-prefix=OPEN
// OPEN: hop.dynamic_slice %arg2{{.*}} -> tensor<32x?x32xf32>

!w = tensor<32x32xf32>
!h = tensor<8x32xf32>
!s = tensor<STEPSx8x32xf32>

// CHECK: %[[STACK:.*]] = tensor.empty
// CHECK: hop.while_loop counted carry(%[[TRIP:.*]] = %c0, %[[H:.*]] = %arg1, %[[YS:.*]] = %[[STACK]])
// CHECK: } do {
// CHECK: %[[BACKWARDS:.*]] = arith.subi %{{.*}}, %[[TRIP]]
// CHECK: %[[START:.*]] = arith.muli %[[BACKWARDS]]
// UNEVEN: %[[SIZE:.*]] = arith.minsi %{{.*}}, %c32
// UNEVEN: hop.dynamic_slice %arg2[%[[START]]] dims [0] extents(%[[SIZE]]) in_bounds
// EVEN-NOT: arith.minsi
// EVEN: hop.dynamic_slice %arg2[%[[START]]] dims [0] in_bounds {{.*}} -> tensor<[[N]]x8x32xf32>
// CHECK: hop.matmul
// CHECK: %[[INNER:.*]]:2 = hop.scan reverse carry(%{{.*}} = %[[H]])
// CHECK-NOT: hop.matmul
// CHECK: hop.dynamic_update_slice %[[YS]][%[[START]]], %[[INNER]]#1 dims [0] in_bounds
// CHECK-NOT: hop.scan

// WHOLE-NOT: hop.while_loop
// WHOLE: hop.matmul
// WHOLE-NEXT: hop.scan
func.func @main(%w: !w, %h0: !h, %xs: !s) -> !s {
  %r:2 = hop.scan reverse carry(%h = %h0) over(%x = %xs) : (!h, !s) -> (!h, !s) {
    %p = hop.matmul %x, %w : (!h, !w) -> !h
    %n = arith.mulf %h, %p : !h
    hop.yield %n, %n : !h, !h
  }
  return %r#1 : !s
}
