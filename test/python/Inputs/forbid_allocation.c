/* Linked with --wrap=model_run, this ends the process with status 3 if anything
   allocates once the first call has begun. SINNER makes the call do so. */

#define _POSIX_C_SOURCE 200809L

#include "model.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int hasStarted;
char *volatile copy;

#define FORBID(name, real, parameters, arguments)                              \
  void *__libc_##real parameters;                                              \
  void *name parameters {                                                      \
    if (hasStarted)                                                            \
      _exit(3);                                                                \
    return __libc_##real arguments;                                            \
  }
FORBID(malloc, malloc, (size_t bytes), (bytes))
FORBID(calloc, calloc, (size_t count, size_t bytes), (count, bytes))
FORBID(realloc, realloc, (void *block, size_t bytes), (block, bytes))
FORBID(aligned_alloc, memalign, (size_t alignment, size_t bytes),
       (alignment, bytes))

int32_t __real_model_run(const void *const *, void *const *, void *,
                         hop_context *);

int32_t __wrap_model_run(const void *const *arguments, void *const *results,
                         void *workspace, hop_context *context) {
  hasStarted = 1;
  if (getenv("SINNER"))
    copy = strdup(getenv("SINNER"));
  return __real_model_run(arguments, results, workspace, context);
}
