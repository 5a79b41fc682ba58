hop_add_tests(
  AliasingTest.cpp
  GradientsTest.cpp
  IntegerCarriesTest.cpp
  LayoutTest.cpp
  UpdateOrderTest.cpp
  ZeroTripsTest.cpp)
