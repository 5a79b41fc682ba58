//===- Npy.h - NumPy's .npy files -------------------------------*- C++ -*-===//

#ifndef HOP_TOOLS_HOPC_NPY_H
#define HOP_TOOLS_HOPC_NPY_H

#include "hop/array.h"

namespace hopc {

/// Reads format versions 1 to 3, in either byte order and either axis order.
/// Throws hop::Error, with the path and the cause, on anything else.
hop::Array readNpy(const std::string &path);

/// Throws hop::Error if the file cannot be written in full.
void writeNpy(const std::string &path, const hop::Array &array);

} // namespace hopc

#endif // HOP_TOOLS_HOPC_NPY_H
