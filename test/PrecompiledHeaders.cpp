//===- PrecompiledHeaders.cpp - Shows these headers to clang-tidy ---------===//
//
// It does not look inside a precompiled header, so this file uses none.
//
//===----------------------------------------------------------------------===//

#include "cmake/PrecompiledApi.h"
