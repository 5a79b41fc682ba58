//===- export.h - Marks what libhop exports ---------------------*- C++ -*-===//

#ifndef HOP_EXPORT_H
#define HOP_EXPORT_H

#define HOP_API __attribute__((visibility("default")))

#endif // HOP_EXPORT_H
