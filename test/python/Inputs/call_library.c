/* Calls the library `program` once. The file argv[1] has these as int64_t: the
   tape capacity, the extents, the bytes of each result, and the bytes and then
   the contents of each argument. argv[2] gets the status, and then the results.
   A state has one buffer, unless there is a third word on the command line. */

#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                      \
  ((condition) ? (void)0 : (fputs("failed: " #condition "\n", stderr), exit(1)))

enum { kGuardBytes = 64, kGuard = 0xA5 };

static int64_t readNumber(FILE *file) {
  int64_t number;
  EXPECT(fread(&number, sizeof number, 1, file) == 1);
  return number;
}

static char *allocateGuarded(int64_t bytes) {
  size_t all = ((size_t)bytes / kGuardBytes + 3) * kGuardBytes;
  char *block = aligned_alloc(HOP_WORKSPACE_ALIGNMENT, all);
  EXPECT(block);
  return (char *)memset(block, kGuard, all) + kGuardBytes;
}

static void checkGuards(const void *block, int64_t bytes) {
  const unsigned char *start = block;
  for (int i = 0; i < kGuardBytes; ++i)
    EXPECT(start[-1 - i] == kGuard && start[bytes + i] == kGuard);
}

static void runBackwards(hop_context *context, int64_t count,
                         void (*task)(void *closure, int64_t i),
                         void *closure) {
  *(int64_t *)context->runtime += count;
  while (count > 0)
    task(closure, --count);
}

#ifdef OWN_THREADS
#include <pthread.h>

static int startedThreads;
int __real_pthread_create(pthread_t *, const pthread_attr_t *,
                          void *(*)(void *), void *);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
  ++startedThreads;
  return __real_pthread_create(thread, attributes, start, argument);
}
#endif

int main(int argc, char **argv) {
  FILE *in = fopen(argv[1], "rb"), *out = fopen(argv[2], "wb");
  EXPECT(in && out);
  int64_t extents[PROGRAM_EXTENT_COUNT + 1], tasks = 0;
  int64_t resultBytes[PROGRAM_RESULT_COUNT], states[] = PROGRAM_STATE_ARGUMENTS;
  void *arguments[PROGRAM_ARGUMENT_COUNT + 1], *results[PROGRAM_RESULT_COUNT];
  hop_context context = {.extents = extents, .tape_capacity = readNumber(in)};
#ifdef CALLERS_THREADS
  context.parallel_for = runBackwards;
#endif
  (void)runBackwards;
  context.runtime = &tasks;
  for (int i = 0; i != PROGRAM_EXTENT_COUNT; ++i)
    extents[i] = readNumber(in);
  for (int i = 0; i != PROGRAM_RESULT_COUNT; ++i)
    resultBytes[i] = readNumber(in);
  for (int i = 0; i != PROGRAM_ARGUMENT_COUNT; ++i) {
    size_t bytes = (size_t)readNumber(in);
    arguments[i] = allocateGuarded((int64_t)bytes);
    EXPECT(fread(arguments[i], 1, bytes, in) == bytes);
  }
  for (int i = 0; i != PROGRAM_RESULT_COUNT; ++i)
    results[i] = states[i] < 0 || argc > 3 ? allocateGuarded(resultBytes[i])
                                           : arguments[states[i]];

  int64_t bytes = program_workspace_bytes(extents, context.tape_capacity);
#ifdef PROGRAM_WORKSPACE_BYTES
  EXPECT(bytes == PROGRAM_WORKSPACE_BYTES || bytes == HOP_INVALID_CALL);
#endif
  bytes = bytes < 0 ? 0 : bytes;
  char *workspace = allocateGuarded(bytes);
  int64_t status =
      program_run((const void *const *)arguments, results, workspace, &context);
  checkGuards(workspace, bytes);
  EXPECT(context.runtime == &tasks);
  volatile float tiny = 1e-30F;
  EXPECT(tiny * 1e-10F > 0 && "the call has restored the floating-point mode");
#ifdef CALLERS_THREADS
  EXPECT(tasks > 1);
#elif defined(OWN_THREADS)
  EXPECT(startedThreads > 0);
#endif

  fwrite(&status, sizeof status, 1, out);
  for (int i = 0; i != PROGRAM_RESULT_COUNT; ++i) {
    checkGuards(results[i], resultBytes[i]);
    fwrite(results[i], 1, (size_t)resultBytes[i], out);
  }
  return fclose(out);
}
