//===- Recurrences.h - Loops and branches to differentiate ------*- C++ -*-===//

#ifndef HOP_TEST_AUTODIFF_RECURRENCES_H
#define HOP_TEST_AUTODIFF_RECURRENCES_H

#include "test/support/TargetTest.h"

namespace hop::test {

/// Each takes a 2x2 weight, a 2x2 state, and any number of 2x2 inputs, in f64.
Function traceRecurrence(const std::string &name);
std::vector<std::string> recurrenceNames();
Arrays recurrenceArguments(int64_t length);

} // namespace hop::test

#endif // HOP_TEST_AUTODIFF_RECURRENCES_H
