#include "product.h"

#include <stdio.h>

int main(void) {
  static _Alignas(HOP_WORKSPACE_ALIGNMENT) char workspace[4096];
  float start = 2, xs[] = {3, 4}, value, dStart, dXs[2];
  hop_context context = {.extents = (int64_t[]){2}};
  int status =
      product_run((const void *[]){&start, xs},
                  (void *[]){&value, &dStart, dXs}, workspace, &context);
  printf("%g %g %g %g\n", value, dStart, dXs[0], dXs[1]);
  return status;
}
