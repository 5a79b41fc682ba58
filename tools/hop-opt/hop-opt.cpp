//===- hop-opt.cpp - Runs Hop's passes on a file --------------------------===//

#include "api/CompilerContext.h"
#include "api/Messages.h"
#include "hop/onnx.h"
#include "lib/import/Source.h"
#include "lib/import/stablehlo/Import.h"
#include "lib/import/upstream/Unverifiable.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "tools/registration/ToolRegistration.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

static int refuse(const llvm::Twine &message) {
  llvm::errs() << "hop-opt: error: " << message << '\n';
  return EXIT_FAILURE;
}

/// LLVM reads an unknown `--hop-typo` as `-h`, prints the help and succeeds.
static llvm::StringRef findUnknownPass(llvm::ArrayRef<char *> arguments) {
  for (llvm::StringRef argument : arguments) {
    llvm::StringRef name = argument.ltrim('-').split('=').first;
    if (argument.starts_with("-") && name.starts_with("hop") &&
        !mlir::PassInfo::lookup(name) && !mlir::PassPipelineInfo::lookup(name))
      return name;
  }
  return {};
}

/// An imported program as Hop's IR, with its constants and its locations.
static std::string toBytecode(const hop::Function &function) {
  hop::CompilerContext context;
  mlir::OwningOpRef<mlir::ModuleOp> module = context.load(function);
  embedConstants(hop::onlyFunction(*module), function.impl().constants);
  // Unlike text, bytecode heeds no flag that would elide a constant.
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (failed(mlir::writeBytecodeToFile(*module, stream)))
    hop::reportBug(context.takeErrors());
  return bytecode;
}

/// MLIR as it is, and ONNX or StableHLO as Hop's IR. Throws hop::Error.
static std::string readProgram(const std::string &path, llvm::StringRef bytes,
                               llvm::StringRef name) {
  if (hop::onnx::Model::recognizes(name, bytes))
    return toBytecode(path == "-" ? hop::parse(bytes, "", name)
                                  : hop::parseFile(path));
  std::string source = hop::valueOrThrow(mlir::hop::readSource(bytes, name));
  std::optional<hop::Function> imported =
      hop::stablehlo::importIfStableHlo(source, {.sourceName = name.str()});
  return imported ? toBytecode(*imported) : source;
}

/// MlirOptMain verifies as it parses. So this parses each part of `source`
/// first, and reports and blanks out those that would crash the verifier.
static bool dropUnverifiable(std::string &source, llvm::StringRef name,
                             const mlir::DialectRegistry &registry,
                             llvm::StringRef splitMarker) {
  llvm::SmallVector<llvm::StringRef> parts{source};
  if (!splitMarker.empty())
    parts = llvm::to_vector(llvm::split(source, splitMarker));
  bool dropped = false;
  for (llvm::StringRef part : parts) {
    // An escape may spell any name.
    if (!part.contains("affine.") && !part.contains("linalg.") &&
        !part.contains("tensor.") && !part.contains('\\'))
      continue;
    hop::CompilerContext context;
    context.appendDialectRegistry(registry);
    context.allowUnregisteredDialects();
    auto root = mlir::parseSourceString<mlir::ModuleOp>(
        part.str(), mlir::ParserConfig(&context, /*verifyAfterParse=*/false),
        name);
    if (!root || succeeded(mlir::hop::checkVerifiable(*root)))
      continue;
    refuse(context.takeErrors());
    char *start = source.data() + (part.data() - source.data());
    std::replace_if(
        start, start + part.size(), [](char c) { return c != '\n'; }, ' ');
    dropped = true;
  }
  return dropped;
}

/// What MlirOptMain does with two paths, but reading as `hop::parse` does.
static int process(const std::string &inputPath, const std::string &outputPath,
                   mlir::DialectRegistry &registry,
                   const mlir::MlirOptMainConfig &config) {
  std::string problem;
  auto input = mlir::openInputFile(inputPath, &problem);
  if (!input)
    return refuse(problem);
  llvm::StringRef name = input->getBufferIdentifier();
  std::string source;
  bool dropped = false;
  try {
    source = readProgram(inputPath, input->getBuffer(), name);
    dropped =
        !mlir::hop::isBytecode(source) &&
        dropUnverifiable(source, name, registry, config.inputSplitMarker());
  } catch (const std::exception &error) {
    return refuse(error.what());
  }
  if (dropped && config.inputSplitMarker().empty())
    return EXIT_FAILURE;
  auto output = mlir::openOutputFile(outputPath, &problem);
  if (!output)
    return refuse(problem);
  if (failed(MlirOptMain(output->os(),
                         llvm::MemoryBuffer::getMemBufferCopy(source, name),
                         registry, config)) ||
      dropped)
    return EXIT_FAILURE;
  output->keep();
  return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::hop::registerToolDialects(registry);
  mlir::hop::registerToolPasses();
  if (auto name = findUnknownPass({argv + 1, argv + argc}); !name.empty())
    return refuse("there is no pass '--" + name + "'; see --list-passes");
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "Runs Hop's passes on a file\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        MlirOptMain(argc, argv, input, output, registry));
  llvm::InitLLVM stackTraces(argc, argv);
  return process(input, output, registry, config);
}
