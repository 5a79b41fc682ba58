/* Runs three CUDA libraries and one for the CPU in one program. It gets device
   memory from the driver that HOP_CUDA_DRIVER names. */

#include "fibonacci.h"
#include "host.h"
#include "power.h"
#include "reference.inc"
#include "rnn.h"

#include <dlfcn.h>
#include <string.h>

static void *driver;

#define CUDA(name, parameters, ...)                                            \
  do {                                                                         \
    int(*function) parameters;                                                 \
    *(void **)&function = dlsym(driver, #name);                                \
    EXPECT(function && function(__VA_ARGS__) == 0);                            \
  } while (0)

static void *stream;

static void *allocate(size_t bytes) {
  void *block;
  CUDA(cuMemAlloc_v2, (void **, size_t), &block, bytes + 1);
  return block;
}

static void *upload(const void *host, size_t bytes) {
  void *block = allocate(bytes);
  CUDA(cuMemcpyHtoDAsync_v2, (void *, const void *, size_t, void *), block,
       host, bytes, stream);
  return block;
}

static void download(void *host, const void *block, size_t bytes) {
  CUDA(cuMemcpyDtoHAsync_v2, (void *, const void *, size_t, void *), host,
       block, bytes, stream);
  CUDA(cuStreamSynchronize, (void *), stream);
}

static void runRnnOnStream(void) {
  int64_t steps = 20;
  const void *arguments[] = {upload(w, sizeof w), upload(h0, sizeof h0),
                             upload(xs, steps * sizeof *xs)};
  void *results[] = {allocate(steps * sizeof *ys), allocate(sizeof dw)};
  hop_context context = {.extents = &steps, .stream = stream};
  EXPECT(rnn_run(arguments, results, allocate(rnn_workspace_bytes(&steps, 0)),
                 &context) == HOP_OK);
  download(ys, results[0], steps * sizeof *ys);
  download(dw, results[1], sizeof dw);
  EXPECT(rnnIsRight(steps));
}

static void growTape(void) {
  double x = 3, start = 1, limit = 20, dx;
  const void *arguments[] = {upload(&x, 8), upload(&start, 8),
                             upload(&limit, 8)};
  void *results[] = {allocate(8), allocate(8)};
  void *workspace = allocate(power_workspace_bytes(NULL, 3));
  CUDA(cuStreamSynchronize, (void *), stream);
  hop_context context = {0};
  EXPECT(power_run(arguments, results, workspace, &context) == HOP_TAPE_FULL);
  EXPECT(context.tape_needed == 3);
  context.tape_capacity = 3;
  EXPECT(power_run(arguments, results, workspace, &context) == HOP_OK);
  download(&dx, results[1], 8);
  EXPECT(dx == 27);
}

static void updateStates(void) {
  int32_t first[] = {0, 2}, second[] = {1, 1};
  void *a = upload(first, sizeof first), *b = upload(second, sizeof second);
  void *workspace = allocate(FIBONACCI_WORKSPACE_BYTES);
  hop_context context = {.stream = stream};
  for (int i = 0; i < 5; ++i)
    EXPECT(fibonacci_run_named(a, b, workspace, &context) == HOP_OK);
  EXPECT(fibonacci_run((const void *[]){a, b}, (void *[]){a, allocate(8)},
                       workspace, &context) == HOP_INVALID_CALL);
  download(first, a, sizeof first);
  download(second, b, sizeof second);
  EXPECT(first[0] == 5 && first[1] == 11 && second[0] == 8 && second[1] == 18);
}

int main(void) {
  EXPECT(host_workspace_bytes(NULL, 0) >= 0);
  if (rnn_load(0) != HOP_OK) {
    puts(rnn_error());
    return 2;
  }
  EXPECT(rnn_load(99) == HOP_DEVICE_ERROR && strstr(rnn_error(), "99"));

  driver = dlopen(getenv("HOP_CUDA_DRIVER"), RTLD_NOW);
  void *primary;
  CUDA(cuDevicePrimaryCtxRetain, (void **, int), &primary, 0);
  CUDA(cuCtxPushCurrent_v2, (void *), primary);
  CUDA(cuStreamCreate, (void **, unsigned), &stream, /*non-blocking*/ 1);
  fillRnn();
  runRnnOnStream();
  growTape();
  updateStates();
  rnn_unload();
  memset(ys, 0, sizeof ys);
  runRnnOnStream();
}
