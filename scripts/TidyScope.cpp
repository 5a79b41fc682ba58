//===- TidyScope.cpp - Keeps clang-tidy to the project's own code ---------===//
//
// clang-tidy walks all of MLIR's headers for each file, and then hides what it
// found there. This plugin leaves system headers out of the walk, as clangd
// does, which makes it several times as fast.
//
//===----------------------------------------------------------------------===//

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {

class NarrowScope : public ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> own;
    // A precompiled header stays unread; test/PrecompiledHeaders.cpp shows it.
    for (Decl *decl : context.getTranslationUnitDecl()->noload_decls()) {
      SourceLocation location = decl->getLocation();
      if (location.isValid() &&
          !context.getSourceManager().isInSystemHeader(location))
        own.push_back(decl);
    }
    context.setTraversalScope(own);
  }
};

class NarrowScopeAction : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &,
                                                 StringRef) override {
    return std::make_unique<NarrowScope>();
  }
  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

} // namespace

static FrontendPluginRegistry::Add<NarrowScopeAction>
    registration("narrow-scope", "Leaves system headers out of the AST walk");
