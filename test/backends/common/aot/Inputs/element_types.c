/* Narrow floats are given as their bits, which any C compiler can write. */

#include "typed.h"

#include <assert.h>
#include <complex.h>

static _Alignas(HOP_WORKSPACE_ALIGNMENT) char workspace[1 << 12];

int main(void) {
  /* 1, the least denormal and the largest number; then 256, 1 and 1. */
  uint16_t half[] = {0x3C00, 0x0001, 0x7BFF}, brain[] = {0x4380, 0x3F80, 0x3F80};
  uint8_t bytes[] = {7, 250, 100}, largest;
  float complex z[] = {1 + 2 * I, 3 + 4 * I}, flipped[2];
  uint16_t twice[3], total;
  const void *arguments[] = {half, brain, bytes, z};
  void *results[] = {twice, &total, &largest, flipped};
  hop_context context = {0};
  int32_t status = typed_run(arguments, results, workspace, &context);
  assert(status == HOP_OK);
  assert(twice[0] == 0x4000 && twice[1] == 0x0002 && twice[2] == 0x7C00);
  assert(total == 0x4381 && largest == 250);
  assert(flipped[0] == z[1] && flipped[1] == z[0]);
}
