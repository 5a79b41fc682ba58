/* Streams a WAV file through a model, a frame at a time, and allocates nothing
   after start-up.

     hopc build denoiser.onnx --state h_in=h_out -o model
     cc -O2 -I. examples/stream_wav.c libmodel.a -lm -o stream_wav
     ./stream_wav noisy.wav clean.wav [STEP]

   The model's first argument is a frame of f32 samples, and its first result,
   which is f32 too, goes to the output. Its states start as zeros. Each frame
   has STEP new samples, by default a whole frame, after the latest old ones. */

#include "model.h"
#include "wav.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#if MODEL_EXTENT_COUNT != 0 || !defined(MODEL_WORKSPACE_BYTES)
#error "Fix the model's extents when you build it."
#endif

static const int64_t kArgumentBytes[] = MODEL_ARGUMENT_BYTES;
static const int64_t kResultBytes[] = MODEL_RESULT_BYTES;
static const char *const kArgumentTypes[] = MODEL_ARGUMENT_TYPES;
static const char *const kResultTypes[] = MODEL_RESULT_TYPES;
static const int64_t kStateArguments[] = MODEL_STATE_ARGUMENTS;

static _Alignas(
    HOP_WORKSPACE_ALIGNMENT) char workspace[MODEL_WORKSPACE_BYTES + 1];
static void *arguments[MODEL_ARGUMENT_COUNT], *results[MODEL_RESULT_COUNT];

static void fail(const char *subject, const char *problem) {
  fprintf(stderr, "error: %s: %s\n", subject, problem);
  exit(1);
}

static void *allocateZeros(int64_t bytes) {
  void *block = calloc((size_t)bytes + 1, 1);
  if (!block)
    fail("the model", "there is no memory for its arrays");
  return block;
}

/* A state has one buffer, which is both an argument and a result. */
static void allocateArrays(void) {
  for (int i = 0; i < MODEL_ARGUMENT_COUNT; ++i)
    arguments[i] = allocateZeros(kArgumentBytes[i]);
  int states = 0;
  for (int i = 0; i < MODEL_RESULT_COUNT; ++i) {
    int64_t argument = kStateArguments[i];
    results[i] =
        argument < 0 ? allocateZeros(kResultBytes[i]) : arguments[argument];
    states += argument > 0;
  }
  if (states != MODEL_ARGUMENT_COUNT - 1)
    fail("the model", "each argument but the first must be a --state");
}

static bool areOneFile(const char *path, const char *otherPath) {
  struct stat one, other;
  return stat(path, &one) == 0 && stat(otherPath, &other) == 0 &&
         one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* stdio would allocate a buffer of its own at the first use. */
static FILE *openFile(const char *path, const char *mode, char *buffer) {
  FILE *file = fopen(path, mode);
  if (!file)
    fail(path, strerror(errno));
  setvbuf(file, buffer, _IOFBF, BUFSIZ);
  return file;
}

/* Gives the number of samples written. Nothing in here allocates. */
static uint64_t stream(WavReader *input, FILE *output, size_t step) {
  size_t kept = (size_t)kArgumentBytes[0] / sizeof(float) - step;
  uint64_t outputsPerFrame = (uint64_t)kResultBytes[0] / sizeof(float),
           total = 0;
  float *frame = arguments[0];
  for (size_t got; (got = readWav(input, frame + kept, step)) > 0;) {
    /* The last frame is filled with silence, and its output is cut to match. */
    memset(frame + kept + got, 0, (step - got) * sizeof(float));
    if (model_run((const void *const *)arguments, results, workspace, NULL) !=
        HOP_OK)
      fail("the model", "a call failed");
    size_t count = (size_t)((got * outputsPerFrame + step - 1) / step);
    total += fwrite(results[0], sizeof(float), count, output);
    memmove(frame, frame + step, kept * sizeof(float));
  }
  return total;
}

int main(int argc, char **argv) {
  if (argc < 3 || argc > 4)
    fail("usage", "stream_wav IN.wav OUT.wav [STEP]");
  if (areOneFile(argv[1], argv[2]))
    fail(argv[2], "the output would overwrite the input");
  if (strcmp(kArgumentTypes[0], "float") != 0 ||
      strcmp(kResultTypes[0], "float") != 0)
    fail("the model", "its first argument and its first result must be f32");
  long frame = (long)(kArgumentBytes[0] / (int64_t)sizeof(float));
  char *end = NULL;
  long step = argc == 4 ? strtol(argv[3], &end, 10) : frame;
  if (step < 1 || step > frame || (end && *end))
    fail("STEP", "expected a number from 1 to the samples in a frame");
  allocateArrays();

  static char inputBuffer[BUFSIZ], outputBuffer[BUFSIZ];
  WavReader input;
  const char *problem =
      readWavHeader(&input, openFile(argv[1], "rb", inputBuffer));
  if (problem)
    fail(argv[1], problem);
  /* At this rate, the output lasts as long as the input. */
  uint64_t rate = (uint64_t)input.rate *
                  ((uint64_t)kResultBytes[0] / sizeof(float)) / (uint64_t)step;
  rate += rate == 0;
  FILE *output = openFile(argv[2], "wb", outputBuffer);
  writeWavHeader(output, (uint32_t)rate, UINT64_MAX);

  uint64_t written = stream(&input, output, (size_t)step);

  if (ferror(input.file))
    fail(argv[1], "it could not be read");
  if (isWavCutShort(&input))
    fprintf(stderr, "warning: %s is shorter than its header says\n", argv[1]);
  if (fseek(output, 0, SEEK_SET) == 0)
    writeWavHeader(output, (uint32_t)rate, written);
  if (ferror(output) || fclose(output) != 0)
    fail(argv[2], "it could not be written");
  return 0;
}
