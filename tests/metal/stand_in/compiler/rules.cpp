// What MSL forbids although C++ allows it, and what is known to crash Apple's compiler.
// Sections are those of Apple's specification.
#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/Mangle.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>

#include "compiler/stages.hpp"

namespace stand_in {
namespace {

using namespace clang;

/// In the order of `Source`.
constexpr StringRef parameter_attributes[] = {"buffer",
                                              "threadgroup",
                                              "thread_position_in_grid",
                                              "thread_position_in_threadgroup",
                                              "threadgroup_position_in_grid",
                                              "threads_per_threadgroup",
                                              "threadgroups_per_grid",
                                              "threads_per_grid",
                                              "thread_index_in_threadgroup",
                                              "thread_index_in_simdgroup",
                                              "simdgroup_index_in_threadgroup",
                                              "simdgroups_per_threadgroup",
                                              "threads_per_simdgroup"};

/// Coherence is a qualifier within the device space.
Space space_of(QualType type) {
  if (!isTargetAddressSpace(type.getAddressSpace())) return Space::thread;
  const auto space = static_cast<Space>(toTargetAddressSpace(type.getAddressSpace()));
  return space == Space::coherent_device ? Space::device : space;
}

/// Splits "name(number)". The number is 0 if there is none.
std::pair<StringRef, unsigned> split_attribute(const AnnotateAttr& attribute) {
  auto [name, rest] = attribute.getAnnotation().split('(');
  unsigned number = 0;
  rest.consumeInteger(0, number);
  return {name, number};
}

bool is_kernel(const DeclContext* context) {
  const auto* function = dyn_cast<FunctionDecl>(context);
  return function != nullptr &&
         llvm::any_of(function->specific_attrs<AnnotateAttr>(),
                      [](const auto* attribute) { return attribute->getAnnotation() == "kernel"; });
}

class Rules final : public DynamicRecursiveASTVisitor {
 public:
  Rules(ASTContext& context, int version) : context_(context), version_(version) {}

  std::vector<KernelDeclaration> kernels;

  // Types (2.1, 4).

  bool VisitBuiltinTypeLoc(BuiltinTypeLoc type) override {
    return check_scalar(type.getType(), type.getBeginLoc());
  }
  bool VisitIntegerLiteral(IntegerLiteral* literal) override {
    return check_scalar(literal->getType(), literal->getLocation());
  }
  bool VisitPointerTypeLoc(PointerTypeLoc type) override {
    return check_names_space(type.getPointeeLoc(), type.getStarLoc());
  }
  bool VisitLValueReferenceTypeLoc(LValueReferenceTypeLoc type) override {
    return check_names_space(type.getPointeeLoc(), type.getAmpLoc());
  }

  bool VisitCastExpr(CastExpr* cast) override {
    const QualType from = cast->getSubExpr()->getType();
    const QualType to = cast->getType();
    const bool pointers = from->isPointerType() && to->isPointerType();
    const bool references = cast->isGLValue() && isa<ExplicitCastExpr>(cast);
    forbid((pointers && space_of(from->getPointeeType()) != space_of(to->getPointeeType())) ||
               (references && space_of(from) != space_of(to)),
           cast->getExprLoc(), "a cast cannot change the address space");
    return forbid(cast->getCastKind() == CK_BitCast && (from->isVectorType() || to->isVectorType()),
                  cast->getExprLoc(), "a cast does not reinterpret a vector; use as_type");
  }

  // Declarations (1.5.4, 4.2, 4.4).

  bool VisitVarDecl(VarDecl* variable) override {
    const SourceLocation where = variable->getLocation();
    const Space space = space_of(variable->getType());
    forbid(variable->getTLSKind() != VarDecl::TLS_None, where, "MSL has no thread_local");
    if (space == Space::threadgroup) {
      forbid(variable->hasInit() && !isa<CXXConstructExpr>(variable->getInit()), where,
             "a threadgroup variable cannot be initialized");
      return forbid(!is_kernel(variable->getDeclContext()), where,
                    "a threadgroup variable must be declared in a kernel");
    }
    forbid(variable->isStaticLocal(), where, "a function cannot have a static variable");
    forbid(variable->isFileVarDecl() && space != Space::constant, where,
           "a variable at file scope must be constant");
    return forbid(variable->isLocalVarDecl() && variable->getType()->isArrayType() && !variable->hasInit(),
                  where, "an array with no initializer crashes the compiler of macOS 15");
  }

  bool VisitCXXRecordDecl(CXXRecordDecl* record) override {
    return forbid(record->hasDefinition() && (record->getNumBases() > 0 || record->isPolymorphic()),
                  record->getLocation(), "MSL has no inheritance and no virtual functions");
  }

  bool VisitFunctionDecl(FunctionDecl* function) override {
    forbid(function->isMain(), function->getLocation(), "no function may be named main");
    if (is_kernel(function) && function->doesThisDeclarationHaveABody()) add_kernel(*function);
    return true;
  }

  // Statements and expressions (1.5.4).

  bool VisitStmt(Stmt* statement) override {
    const auto at = [&](bool broken, StringRef rule) {
      return !broken || forbid(true, statement->getBeginLoc(), rule);
    };
    at(isa<GotoStmt, IndirectGotoStmt>(statement), "MSL has no goto");
    at(isa<CXXNewExpr, CXXDeleteExpr>(statement), "MSL has no new and no delete");
    at(isa<AsmStmt>(statement), "MSL has no assembly");
    return at(isa<LambdaExpr>(statement) && version_ < 320, "lambdas need MSL 3.2");
  }

  bool VisitDeclRefExpr(DeclRefExpr* reference) override {
    const auto* function = dyn_cast<FunctionDecl>(reference->getDecl());
    return forbid(function != nullptr && function->getBuiltinID() != 0 && function->isImplicit() &&
                      !context_.getSourceManager().isInSystemMacro(reference->getLocation()),
                  reference->getLocation(), "the builtins of clang are no part of MSL");
  }

  bool VisitForStmt(ForStmt* loop) override { return check_ends(loop->getCond(), loop->getForLoc()); }
  bool VisitWhileStmt(WhileStmt* loop) override { return check_ends(loop->getCond(), loop->getWhileLoc()); }
  bool VisitDoStmt(DoStmt* loop) override { return check_ends(loop->getCond(), loop->getDoLoc()); }

 private:
  /// Always true, so that the traversal goes on.
  bool forbid(bool broken, SourceLocation where, StringRef rule) {
    DiagnosticsEngine& engine = context_.getDiagnostics();
    if (broken) engine.Report(where, engine.getCustomDiagID(DiagnosticsEngine::Error, "%0")) << rule;
    return true;
  }

  bool check_scalar(QualType type, SourceLocation where) {
    forbid(type->isRealFloatingType() && context_.getTypeSize(type) > 32, where, "MSL has no double");
    return forbid(type == context_.LongLongTy || type == context_.UnsignedLongLongTy ||
                      (type->isIntegerType() && context_.getTypeSize(type) > 64),
                  where, "MSL has no long long and no 128-bit integer");
  }

  /// `thread` leaves no trace in the type, so it is looked for in the text before the `*` or `&`.
  bool check_names_space(TypeLoc pointee, SourceLocation mark) {
    const QualType type = pointee.getType();
    if (space_of(type) != Space::thread || type->isFunctionType() || mark.isInvalid()) return true;
    const SourceManager& sources = context_.getSourceManager();
    const auto [file, offset] = sources.getDecomposedSpellingLoc(mark);
    const StringRef before = sources.getBufferData(file).take_front(offset);
    SmallVector<StringRef> words;
    llvm::SplitString(before.substr(before.find_last_of("(,;{}=*") + 1), words, " \t\n<");
    return forbid(!llvm::is_contained(words, "thread"), mark,
                  "a pointer or reference must name an address space");
  }

  bool check_ends(const Expr* condition, SourceLocation where) {
    bool always = condition == nullptr;
    if (condition != nullptr && !condition->isValueDependent())
      condition->EvaluateAsBooleanCondition(always, context_);
    return forbid(always, where, "a loop whose condition is always true can crash the compiler of macOS 15");
  }

  // Kernels (5.1.3, 5.2).

  void add_kernel(const FunctionDecl& function) {
    const SourceLocation where = function.getLocation();
    forbid(!function.getReturnType()->isVoidType(), where, "a kernel must return void");
    Signature signature{};
    for (const auto* attribute : function.specific_attrs<AnnotateAttr>()) {
      const auto [name, number] = split_attribute(*attribute);
      if (name == "max_total_threads_per_threadgroup") signature.max_threads = number;
      forbid(name != "kernel" && name != "max_total_threads_per_threadgroup", where,
             "unknown attribute of a kernel");
    }
    unsigned position_width = 0;
    for (const ParmVarDecl* declared : function.parameters().take_front(Signature::max_parameters)) {
      const Parameter parameter = read_parameter(*declared, position_width);
      const auto same = [&](Parameter other) {
        return other.source == parameter.source && other.index == parameter.index;
      };
      forbid(std::any_of(signature.parameters, signature.parameters + signature.parameter_count, same),
             declared->getLocation(), "two parameters have the same attribute");
      signature.parameters[signature.parameter_count++] = parameter;
    }
    forbid(function.getNumParams() > Signature::max_parameters, where,
           "too many parameters for the stand-in");
    kernels.push_back({function.getNameAsString(), ASTNameGenerator(context_).getName(&function), signature});
  }

  Parameter read_parameter(const ParmVarDecl& declared, unsigned& position_width) {
    const SourceLocation where = declared.getLocation();
    const auto* attribute = declared.getAttr<AnnotateAttr>();
    const auto [name, index] =
        attribute != nullptr ? split_attribute(*attribute) : std::pair<StringRef, unsigned>();
    const auto* known = llvm::find(parameter_attributes, name);
    if (known == std::end(parameter_attributes)) {
      forbid(true, where, "a kernel's parameter needs a known attribute");
      return {};
    }
    const auto source = static_cast<Source>(known - parameter_attributes);
    const QualType type = declared.getType();
    if (source <= Source::threadgroup) {
      const Space space = type->getPointeeType().isNull() ? Space::thread : space_of(type->getPointeeType());
      forbid(space == Space::thread || (space == Space::threadgroup) != (source == Source::threadgroup),
             where, "the parameter's address space does not suit its attribute");
      forbid(index >= binding_count, where, "the index must be from 0 to 30");
      return {source, static_cast<std::uint8_t>(index), false};
    }
    const auto* vector = type->getAs<VectorType>();
    const QualType element =
        (vector != nullptr ? vector->getElementType() : type).getCanonicalType().getUnqualifiedType();
    const unsigned width = vector != nullptr ? vector->getNumElements() : 1;
    const bool is_position = source <= Source::threads_per_grid;
    forbid((element != context_.UnsignedIntTy && element != context_.UnsignedShortTy) ||
               width > (is_position ? 3 : 1),
           where, "the parameter's type does not suit its attribute");
    if (is_position) {
      const unsigned earlier = std::exchange(position_width, width);
      forbid(earlier != 0 && earlier != width, where, "positions and sizes must all have the same width");
    }
    return {source, 0, element == context_.UnsignedShortTy};
  }

  ASTContext& context_;
  int version_;
};

}  // namespace

std::vector<KernelDeclaration> check_rules(ASTContext& context, int version) {
  Rules rules(context, version);
  for (Decl* declaration : context.getTranslationUnitDecl()->decls()) {
    if (context.getSourceManager().isInMainFile(declaration->getLocation())) rules.TraverseDecl(declaration);
  }
  return std::move(rules.kernels);
}

}  // namespace stand_in
