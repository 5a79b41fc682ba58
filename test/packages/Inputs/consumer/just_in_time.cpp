#include <hop/hop.h>

#include <iostream>

int main() {
  auto f = hop::trace([](const hop::Tensor &x) { return sum(x * x); },
                      hop::f32({2}));
  std::vector<float> x{3, 4};
  auto [value, dx] =
      compile(valueAndGrad(f, {0}), hop::Target::cpu()).call<2>(x);
  std::cout << value << ", " << dx << '\n';
}
