//===- Npy.h - NumPy's .npy files -------------------------------*- C++ -*-===//

#ifndef HOP_TOOLS_HOPC_NPY_H
#define HOP_TOOLS_HOPC_NPY_H

#include "hop/array.h"

namespace hopc {

/// Reads format versions 1 to 3, in either byte order and either axis order.
/// Throws hop::Error, with the path and the cause, on anything else.
hop::Array readNpy(const std::string &path);

/// The same for a file's contents; an error gives only the cause.
hop::Array decodeNpy(std::string_view bytes);

void writeNpy(std::ostream &file, const hop::Array &array);

} // namespace hopc

#endif // HOP_TOOLS_HOPC_NPY_H
