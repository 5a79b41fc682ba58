//===- Interrupt.cpp - Ctrl-C during a call -------------------------------===//
//
// Python's own handler only notes the signal, for when the call has returned.
// So a handler of ours goes before it, and cancels the call.
//
//===----------------------------------------------------------------------===//

#include "python/src/Bindings.h"

#include <atomic>
#include <csignal>
#include <pthread.h>
#include <unistd.h>

namespace hop::python {

// Only the main thread sets these.
static struct sigaction pythonAction;
static std::atomic<const CancelToken *> currentToken;
static std::atomic<int> runningHandlers;

static void onInterrupt(int signal) {
  ++runningHandlers;
  pythonAction.sa_handler(signal);
  if (const CancelToken *token = currentToken)
    token->cancel();
  --runningHandlers;
}

/// A child that another thread forks during a call has no call to cancel.
[[gnu::constructor]] static void watchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    struct sigaction current;
    sigaction(SIGINT, nullptr, &current);
    if (current.sa_handler == onInterrupt)
      sigaction(SIGINT, &pythonAction, nullptr);
    currentToken = nullptr;
    runningHandlers = 0;
  });
}

namespace {
/// While it lives, SIGINT also cancels `token`.
class CancelOnInterrupt {
public:
  explicit CancelOnInterrupt(const CancelToken &token) {
    sigaction(SIGINT, nullptr, &pythonAction);
    // A signal that is fatal, ignored or another library's stays so.
    if (pythonAction.sa_flags & SA_SIGINFO ||
        pythonAction.sa_handler == SIG_DFL ||
        pythonAction.sa_handler == SIG_IGN)
      return;
    currentToken = &token;
    struct sigaction ours = pythonAction;
    ours.sa_handler = onInterrupt;
    sigaction(SIGINT, &ours, nullptr);
  }
  CancelOnInterrupt(const CancelOnInterrupt &) = delete;

  ~CancelOnInterrupt() {
    if (currentToken.exchange(nullptr))
      sigaction(SIGINT, &pythonAction, nullptr);
    while (runningHandlers != 0)
      ;
  }
};
} // namespace

void callInterruptibly(const Executable &executable,
                       const std::function<void(const Executable &)> &call) {
  // Python, too, interrupts only its main thread.
  // A call from a callback leaves the signal to the call around it.
  if (!executable.mayRunLong() || gettid() != getpid() || currentToken) {
    nb::gil_scoped_release release;
    return call(executable);
  }
  // If the user's handler raises nothing, the call starts again.
  for (CancelToken token;; token = CancelToken()) {
    try {
      CancelOnInterrupt watch(token);
      nb::gil_scoped_release release;
      return call(executable.withCancelToken(token));
    } catch (const Cancelled &) {
      if (PyErr_CheckSignals() != 0)
        throw nb::python_error();
    }
  }
}

} // namespace hop::python
