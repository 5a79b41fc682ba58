/* This is both C and C++. */

#include "in.h"
#include "named.h"
#include "nothing.h"

#if IN_IN_INPUT_1 != 1 || IN_IN_INPUT_1_2 != 2 || IN_IN_INPUT_1_3 != 3 ||      \
    IN_IN_INPUT_1_2_4 != 4 || IN_IN_ONNX_CONV_0 != 5 || IN_IN_INT != 6 ||      \
    IN_IN_COUNT != 8 || IN_IN_9 != 9 || IN_OUT_INT_1 != 1 ||                   \
    IN_ARGUMENT_COUNT != 12 || NAMED_OUT_GRAD_GAIN != 2
#error "A name has the wrong position."
#endif

static char workspace[NAMED_WORKSPACE_BYTES + 1]
    __attribute__((aligned(HOP_WORKSPACE_ALIGNMENT)));

int main(void) {
  static hop_context context;
  int64_t none = 0;
  context.extents = &none;
  float gain = 2, state[NAMED_ELEMENTS_IN_STATE] = {1, 3}, old[2], gradient;
  if (named_run_named(&gain, state, 0, old, &gradient, workspace, &context))
    return 1;
  /* A call that is cancelled leaves the state. */
  hop_cancel(&context);
  if (named_run_named(&gain, state, 0, old, &gradient, workspace, &context) !=
      HOP_CANCELLED)
    return 2;
  return !(state[0] == 2 && state[1] == 6 && old[1] == 3 && gradient == 4);
}
