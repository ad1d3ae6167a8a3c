#include "compiler/passes/printf.hpp"

#include <cstddef>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/failures.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"
#include "kiln/detail/abi/printf.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using detail::Conversion;
using detail::PrintType;

constexpr int absent = -1;
constexpr std::uint64_t word_bytes = 8;

/// Which arguments of a C function are its stream, its format and its first value.
struct Printer {
  StringLiteral name;
  int stream;
  int format;
  int values;
  /// For a function that takes no format.
  StringLiteral own_format = "";
};

// The names that end in `_chk` are what _FORTIFY_SOURCE turns the others into.
constexpr std::array printers = {
    Printer{"printf", absent, 0, 1},
    Printer{"__printf_chk", absent, 1, 2},
    Printer{"fprintf", 0, 1, 2},
    Printer{"__fprintf_chk", 0, 2, 3},
    Printer{"puts", absent, absent, 0, "%s\n"},
    Printer{"fputs", 1, absent, 0, "%s"},
    Printer{"putchar", absent, absent, 0, "%c"},
    Printer{"putc", 1, absent, 0, "%c"},
    Printer{"fputc", 1, absent, 0, "%c"},
    Printer{"fflush", 0, absent, 1},
};

const Printer* printer_of(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return nullptr;
  // macOS gives some functions a symbol such as "\01_fputs".
  StringRef name = callee->getName();
  name.consume_front("\01_");
  const auto* found = find_if(printers, [&](const Printer& each) { return each.name == name; });
  return found != printers.end() ? found : nullptr;
}

/// One argument to record. A string is cut off after `precision` bytes, unless that is null or negative.
struct Field {
  Value* value;
  bool is_string = false;
  Value* precision = nullptr;
  bool operator==(const Field&) const = default;
};

struct Print {
  PrintType stream = PrintType::c_output;
  SmallVector<Field> fields;
};

Expected<PrintType> stream_of(const Value& stream) {
  const auto* load = dyn_cast<LoadInst>(&stream);
  const StringRef name = load != nullptr ? load->getPointerOperand()->getName() : "";
  if (name == "stdout" || name == "__stdoutp") return PrintType::c_output;
  if (name == "stderr" || name == "__stderrp") return PrintType::c_error;
  return createStringError("a device can print only to stdout and stderr");
}

Expected<SmallVector<Field>> match(std::string_view format, ArrayRef<Use> values) {
  SmallVector<Field> fields;
  while (const std::optional<Conversion> conversion = detail::next_conversion(format)) {
    const auto refuse = [&](StringRef why) {
      return createStringError("'" + Twine(conversion->text) + "' " + why);
    };
    if (conversion->kind == Conversion::unknown) return refuse("is no conversion that a device has");
    if (conversion->kind == Conversion::percent) continue;
    const std::size_t stars = int{conversion->star_width} + int{conversion->star_precision};
    if (values.size() <= stars) return refuse("has no argument");
    for (Value* star : values.take_front(stars)) {
      if (!star->getType()->isIntegerTy(32)) return refuse("needs an int for each *");
      fields.push_back({star});
    }
    Field field{values[stars], conversion->kind == Conversion::string};
    values = values.drop_front(stars + 1);
    const Type* type = field.value->getType();
    const bool fits = conversion->kind == Conversion::integer
                          ? type->isIntegerTy()
                          : (conversion->kind == Conversion::real ? type->isDoubleTy() : type->isPointerTy());
    if (!fits) return refuse("does not suit the type of its argument");
    if (field.is_string) {
      field.precision =
          conversion->star_precision
              ? fields.back().value
              : ConstantInt::getSigned(Type::getInt32Ty(type->getContext()), conversion->precision);
    }
    fields.push_back(field);
  }
  return fields;
}

/// Requires a literal, or a choice among some.
void add_literals(const Value& value, SmallVectorImpl<StringRef>& literals) {
  if (isa<Constant>(value)) {
    getConstantStringInfo(&value, literals.emplace_back());
    return;
  }
  for (const Value* choice : drop_begin(cast<User>(value).operand_values(), isa<SelectInst>(value) ? 1 : 0)) {
    add_literals(*choice, literals);
  }
}

Expected<Print> read_call(const CallBase& call, const Printer& printer) {
  if (!call.use_empty()) return createStringError("its result is not known until the host has printed");
  Print print;
  if (printer.stream != absent) {
    if (Error error = stream_of(*call.getArgOperand(printer.stream)).moveInto(print.stream)) return error;
  }
  SmallVector<StringRef> formats;
  if (printer.format == absent) {
    formats.push_back(printer.own_format);
  } else if (is_literal(*call.getArgOperand(printer.format))) {
    add_literals(*call.getArgOperand(printer.format), formats);
  } else {
    return createStringError(Twine("its format is not a literal; print a string with %s"));
  }
  for (const auto [number, format] : enumerate(formats)) {
    Expected<SmallVector<Field>> fields = match(format, {call.arg_begin() + printer.values, call.arg_end()});
    if (!fields) return fields.takeError();
    if (number > 0 && *fields != print.fields) {
      return createStringError("it chooses between formats with different arguments; make two calls");
    }
    print.fields = std::move(*fields);
  }
  return print;
}

class RecordWriter {
 public:
  explicit RecordWriter(CallInst& call) : call_(call), module_(*call.getModule()), builder_(&call) {}

  /// kiln/detail/abi/printf.hpp has the layout.
  void write(const Print& print, Value* format) {
    SmallVector<Value*> lengths;
    Value* count = builder_.getInt64(0);
    for (const Field& field : print.fields) {
      const bool is_copied = field.is_string && !is_literal(*field.value);
      lengths.push_back(is_copied ? length_of(field) : nullptr);
      count = builder_.CreateAdd(count, builder_.getInt64(is_copied ? 2 : 1));
      if (is_copied) count = builder_.CreateAdd(count, words_for(lengths.back()));
    }
    next_ =
        reserve(builder_.CreateTrunc(builder_.CreateAdd(count, builder_.getInt64(2)), builder_.getInt32Ty()));
    append(id_of(format));
    append(builder_.CreateOr(builder_.CreateShl(count, detail::print_type_bits),
                             static_cast<std::uint64_t>(print.stream)));
    for (const auto [field, length] : zip(print.fields, lengths)) {
      append(length != nullptr ? builder_.getInt64(0) : word_of(field));
      if (length == nullptr) continue;
      append(length);
      builder_.CreateMemCpy(next_, Align(1), field.value, Align(1), length);
      next_ = builder_.CreateInBoundsGEP(builder_.getInt64Ty(), next_, words_for(length));
    }
  }

 private:
  Value* id_of(Value* literal) { return builder_.CreateCall(&declare(module_, Primitive::text), literal); }

  Value* word_of(const Field& field) {
    Value* value = field.value;
    if (field.is_string) return id_of(value);
    return value->getType()->isIntegerTy() ? builder_.CreateSExtOrTrunc(value, builder_.getInt64Ty())
                                           : builder_.CreateBitOrPointerCast(value, builder_.getInt64Ty());
  }

  Value* words_for(Value* bytes) {
    return builder_.CreateUDiv(builder_.CreateAdd(bytes, builder_.getInt64(word_bytes - 1)),
                               builder_.getInt64(word_bytes));
  }

  void append(Value* word) {
    builder_.CreateStore(word, next_);
    next_ = builder_.CreateConstInBoundsGEP1_64(builder_.getInt64Ty(), next_, 1);
  }

  /// A negative precision is a huge one. A string that is longer than the buffer overflows it anyway.
  Value* length_of(const Field& field) {
    Value* most = builder_.CreateBinaryIntrinsic(Intrinsic::umin,
                                                 builder_.CreateSExt(field.precision, builder_.getInt64Ty()),
                                                 builder_.getInt64(detail::print_capacity * word_bytes));
    BasicBlock* before = call_.getParent();
    BasicBlock* after = before->splitBasicBlock(&call_);
    BasicBlock* test = BasicBlock::Create(call_.getContext(), "measure", before->getParent(), after);
    BasicBlock* read = BasicBlock::Create(call_.getContext(), "letter", before->getParent(), after);
    before->getTerminator()->setSuccessor(0, test);
    builder_.SetInsertPoint(test);
    PHINode* length = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    builder_.CreateCondBr(builder_.CreateICmpULT(length, most), read, after);
    builder_.SetInsertPoint(read);
    Value* letter = builder_.CreateLoad(builder_.getInt8Ty(), builder_.CreatePtrAdd(field.value, length));
    length->addIncoming(builder_.getInt64(0), before);
    length->addIncoming(builder_.CreateAdd(length, builder_.getInt64(1)), read);
    builder_.CreateCondBr(builder_.CreateIsNull(letter), after, test);
    builder_.SetInsertPoint(&call_);
    return length;
  }

  void go_on_if_at_most(Value* used) {
    Value* fits = builder_.CreateICmpULE(used, builder_.getInt32(detail::print_capacity));
    builder_.SetInsertPoint(
        SplitBlockAndInsertIfThen(fits, builder_.GetInsertPoint(), /*Unreachable=*/false));
    builder_.SetCurrentDebugLocation(call_.getDebugLoc());
  }

  /// Does what `reserve_record` does for `kiln::print`. The code that follows runs only if there is room.
  Value* reserve(Value* words) {
    Value* status = builder_.CreateCall(&declare(module_, Primitive::status));
    const auto member = [&](std::size_t offset) {
      return builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), status, offset);
    };
    Value* counter = member(offsetof(detail::Status, print_used));
    LoadInst* used = builder_.CreateAlignedLoad(builder_.getInt32Ty(), counter, Align(4));
    used->setAtomic(AtomicOrdering::Monotonic);
    go_on_if_at_most(used);
    Value* first =
        builder_.CreateAtomicRMW(AtomicRMWInst::Add, counter, words, Align(4), AtomicOrdering::Monotonic);
    go_on_if_at_most(builder_.CreateAdd(first, words));
    return builder_.CreateInBoundsGEP(builder_.getInt64Ty(), member(offsetof(detail::Status, print)),
                                      builder_.CreateZExt(first, builder_.getInt64Ty()));
  }

  CallInst& call_;
  Module& module_;
  IRBuilder<> builder_;
  Value* next_ = nullptr;
};

}  // namespace

void expand_printing(Function& kernel) {
  for (CallInst* call : instructions_of<CallInst>(kernel)) {
    const Printer* printer = printer_of(*call);
    const std::optional<Print> print =
        printer != nullptr ? expectedToOptional(read_call(*call, *printer)) : std::nullopt;
    if (!print) continue;
    if (printer->format != absent) {
      RecordWriter(*call).write(*print, call->getArgOperand(printer->format));
    } else if (!printer->own_format.empty()) {
      RecordWriter(*call).write(*print, IRBuilder<>(call).CreateGlobalString(printer->own_format));
    }
    Value* stream = printer->stream != absent ? call->getArgOperand(printer->stream) : nullptr;
    call->eraseFromParent();
    if (stream != nullptr) RecursivelyDeleteTriviallyDeadInstructions(stream);
  }
}

std::optional<std::string> why_not_printed(const CallBase& call) {
  const Printer* printer = printer_of(call);
  if (printer == nullptr) return std::nullopt;
  Expected<Print> print = read_call(call, *printer);
  return print ? "it lies in a function that cannot be inlined" : toString(print.takeError());
}

}  // namespace kiln::compiler
