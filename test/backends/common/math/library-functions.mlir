// RUN: hop-opt %s --hop-expand-math=library-functions | FileCheck %s \
// RUN:   --implicit-check-not=math.sin --implicit-check-not=math.powf
// RUN: hop-opt %s --hop-expand-math | FileCheck %s --check-prefix=OFF

// CHECK-LABEL: @only_huge_angles_go_to_libm
// CHECK: scf.if
// CHECK: math.sin %{{.*}} : f32
// OFF: math.sin %arg0 : vector<8xf32>
func.func @only_huge_angles_go_to_libm(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.sin %x : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: @only_a_lone_power_goes_to_libm
// CHECK: math.powf %arg1, %arg1 : f64
func.func @only_a_lone_power_goes_to_libm(%x: vector<4xf64>, %y: f64) -> (vector<4xf64>, f64) {
  %xx = math.powf %x, %x : vector<4xf64>
  %yy = math.powf %y, %y : f64
  return %xx, %yy : vector<4xf64>, f64
}
