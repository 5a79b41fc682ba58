#include "hop/c.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                      \
  ((condition)                                                                 \
       ? (void)0                                                               \
       : (printf("line %d: %s\n", __LINE__, hop_last_error()), exit(1)))
#define EXPECT_REFUSED(call, words)                                            \
  EXPECT(!(call) && strstr(hop_last_error(), words))

static hop_function *parse(const char *text, const char *entry) {
  return hop_function_parse(text, strlen(text), entry);
}

static void inspectAndCall(void) {
  const char *text = "func.func @f(%xs: tensor<?x2xi16>) -> tensor<?x2xi16> {\n"
                     "  %twice = arith.addi %xs, %xs : tensor<?x2xi16>\n"
                     "  return %twice : tensor<?x2xi16>\n"
                     "}";
  EXPECT_REFUSED(parse(text, "g"), "no function @g");
  hop_function *function = parse(text, "f");
  size_t count = 0;
  const hop_tensor *type = hop_function_arguments(function, &count);
  EXPECT(count == 1 && type->dtype == HOP_I16 && type->rank == 2);
  EXPECT(type->shape[0] == HOP_DYNAMIC && type->shape[1] == 2);
  EXPECT(strcmp(type->name, "xs") == 0 && !type->data);
  EXPECT_REFUSED(hop_function_grad(function, (int64_t[]){0}, 1), "floats");
  EXPECT_REFUSED(hop_function_compile(function, "tpu", 0), "tpu");
  EXPECT_REFUSED(hop_function_compile(function, "interp", 2), "threads");
  hop_executable *executable = hop_function_compile(function, NULL, 1);
  hop_function_free(function);

  int64_t shape[] = {1, 2};
  hop_tensor xs = {HOP_I16, 2, shape, (int16_t[]){3, -4}, NULL};
  hop_results *once = hop_executable_call(executable, &xs, 1);
  hop_results *again =
      hop_executable_call(executable, hop_results_tensors(once, NULL), 1);
  hop_results_free(once);

  EXPECT_REFUSED(hop_executable_call(executable, &xs, 0), "1 argument");
  EXPECT_REFUSED(hop_executable_call(executable, NULL, 1), "NULL");
  xs.dtype = HOP_F32;
  EXPECT_REFUSED(hop_executable_call(executable, &xs, 1), "argument 0");
  xs.dtype = 99;
  EXPECT_REFUSED(hop_executable_call(executable, &xs, 1), "dtype");
  xs.dtype = HOP_I16, shape[0] = HOP_DYNAMIC;
  EXPECT_REFUSED(hop_executable_call(executable, &xs, 1), "negative");
  shape[0] = INT64_MAX;
  EXPECT_REFUSED(hop_executable_call(executable, &xs, 1), "argument 0");
  shape[0] = 1, xs.data = NULL;
  EXPECT_REFUSED(hop_executable_call(executable, &xs, 1), "expected data");
  shape[0] = 0;
  hop_results *empty = hop_executable_call(executable, &xs, 1);
  EXPECT(empty && hop_results_tensors(empty, NULL)->shape[0] == 0);
  hop_results_free(empty);
  hop_executable_free(executable);

  const hop_tensor *result = hop_results_tensors(again, &count);
  EXPECT(count == 1 && strcmp(result->name, "twice") == 0);
  EXPECT(result->shape[0] == 1 && ((const int16_t *)result->data)[1] == -16);
  hop_results_free(again);
}

static void differentiate(const char *path) {
  hop_function *power = hop_function_load(path, NULL);
  hop_function *both = hop_function_grad(power, (int64_t[]){1}, 1);
  hop_executable *executable = hop_function_compile(both, "interp", 0);
  double numbers[] = {3, 2, 20};
  hop_tensor arguments[3];
  for (int i = 0; i < 3; ++i)
    arguments[i] = (hop_tensor){HOP_F64, 0, NULL, numbers + i, NULL};
  hop_results *results = hop_executable_call(executable, arguments, 3);
  const hop_tensor *tensors = hop_results_tensors(results, NULL);
  EXPECT(tensors && *(const double *)tensors[0].data == 54);
  EXPECT(*(const double *)tensors[1].data == 27);
  EXPECT(strcmp(hop_function_results(both, NULL)[1].name, "grad_start") == 0);
  hop_results_free(results);
  hop_executable_free(executable);
  hop_function_free(both);
  hop_function_free(power);
}

int main(int argc, char **argv) {
  EXPECT(argc == 2 && *hop_last_error() == '\0');
  inspectAndCall();
  differentiate(argv[1]);

  size_t count = 7;
  EXPECT_REFUSED(parse("func.func @", NULL), "<text>:1:");
  EXPECT_REFUSED(hop_function_load("missing.mlir", NULL), "cannot read");
  EXPECT_REFUSED(hop_function_load(NULL, NULL), "expected a path");
  EXPECT_REFUSED(hop_function_compile(NULL, NULL, 0), "expected a function");
  EXPECT_REFUSED(hop_function_arguments(NULL, &count), "expected a function");
  EXPECT(count == 0);
  hop_function_free(NULL);
}
