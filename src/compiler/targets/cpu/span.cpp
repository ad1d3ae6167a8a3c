// One loop counts through the span and carries the group's three ids, so that only the first is divided for.
#include "compiler/targets/cpu/span.hpp"

#include <cstddef>

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/primitives.hpp"
#include "compiler/targets/cpu/loop_hints.hpp"
#include "kiln/detail/abi/cpu.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;
using detail::CpuLaunch;

Function& declare_span(Function& group) {
  IRBuilder<> types(group.getContext());
  Type* pointer = types.getPtrTy();
  Type* index = types.getInt64Ty();
  auto* type =
      FunctionType::get(types.getInt1Ty(), {pointer, pointer, index, index, pointer, pointer}, false);
  Function& span = *Function::Create(type, GlobalValue::ExternalLinkage, "span", group.getParent());
  span.addFnAttr(Attribute::NoUnwind);
  span.addFnAttr(Attribute::MustProgress);
  span.setUWTableKind(UWTableKind::Default);
  span.addRetAttr(Attribute::ZExt);
  span.addParamAttrs(arguments, AttrBuilder(group.getContext(), group.getAttributes().getParamAttrs(0)));
  for (const SpanParameter each : {arguments, launch, arena, dynamic_local})
    span.addParamAttr(each, Attribute::NoAlias);
  span.addParamAttr(dynamic_local, Attribute::getWithAlignment(group.getContext(), Align(64)));
  return span;
}

class SpanBuilder {
 public:
  explicit SpanBuilder(ArrayRef<GroupVersion> versions)
      : versions_(versions), span_(declare_span(*versions.front().function)), builder_(new_block("entry")) {}

  Function& run() {
    read_launch();
    BasicBlock* next = new_block("next_group");
    open_loop();
    const SmallVector<CallInst*> calls = call_versions(*next);
    builder_.SetInsertPoint(next);
    close_loop();
    for (CallInst* call : calls) inline_version(*call);
    implement_primitives();
    return span_;
  }

 private:
  struct Dimension {
    Value* groups;
    Value* first_group;
    Value* whole_size;
    Value* last_size;
    Value* start;
    PHINode* position;
    Value* is_last;
    Value* size;
  };

  BasicBlock* new_block(StringRef name) { return BasicBlock::Create(span_.getContext(), name, &span_); }

  LoadInst* field(Type* type, std::size_t offset, unsigned element = 0) {
    offset += element * span_.getDataLayout().getTypeAllocSize(type);
    LoadInst* load = builder_.CreateLoad(
        type, builder_.CreateInBoundsPtrAdd(span_.getArg(launch), builder_.getInt64(offset)));
    load->setMetadata(LLVMContext::MD_noundef, MDNode::get(span_.getContext(), {}));
    return load;
  }

  Value* size_field(std::size_t offset, unsigned dimension) {
    LoadInst* size = field(builder_.getInt32Ty(), offset, dimension);
    size->setMetadata(
        LLVMContext::MD_range,
        MDBuilder(span_.getContext()).createRange(APInt(32, 1), APInt(32, detail::max_group_items + 1)));
    return size;
  }

  void read_launch() {
    Value* rest = span_.getArg(first);
    for (const auto [index, dimension] : enumerate(dimensions_)) {
      dimension.groups = field(builder_.getInt64Ty(), offsetof(CpuLaunch, groups), index);
      dimension.first_group = field(builder_.getInt64Ty(), offsetof(CpuLaunch, first_group), index);
      dimension.whole_size = size_field(offsetof(CpuLaunch, group_size), index);
      dimension.last_size = size_field(offsetof(CpuLaunch, last_group_size), index);
      dimension.start = index == 2 ? rest : builder_.CreateURem(rest, dimension.groups);
      if (index != 2) rest = builder_.CreateUDiv(rest, dimension.groups);
    }
    status_ = field(builder_.getPtrTy(), offsetof(CpuLaunch, status));
    label_ = field(builder_.getInt32Ty(), offsetof(CpuLaunch, label));
  }

  void open_loop() {
    BasicBlock* entry = builder_.GetInsertBlock();
    BasicBlock* header = new_block("group");
    builder_.CreateBr(header);
    builder_.SetInsertPoint(header);
    const auto counter = [&](Value* start) {
      PHINode* phi = builder_.CreatePHI(start->getType(), 2);
      phi->addIncoming(start, entry);
      return phi;
    };
    number_ = counter(span_.getArg(first));
    for (Dimension& each : dimensions_) each.position = counter(each.start);
    for (Dimension& each : dimensions_) {
      each.is_last =
          builder_.CreateICmpEQ(each.position, builder_.CreateSub(each.groups, builder_.getInt64(1)));
      each.size = builder_.CreateSelect(each.is_last, each.last_size, each.whole_size);
    }
  }

  void close_loop() {
    BasicBlock* latch = builder_.GetInsertBlock();
    Value* carry = builder_.getTrue();
    for (Dimension& each : dimensions_) {
      Value* moved = builder_.CreateAdd(each.position, builder_.CreateZExt(carry, builder_.getInt64Ty()));
      carry = builder_.CreateAnd(carry, each.is_last);
      each.position->addIncoming(builder_.CreateSelect(carry, builder_.getInt64(0), moved), latch);
    }
    Value* next = builder_.CreateNSWAdd(number_, builder_.getInt64(1));
    number_->addIncoming(next, latch);
    BasicBlock* done = new_block("done");
    tag_plain_loop(
        *builder_.CreateCondBr(builder_.CreateICmpSLT(next, span_.getArg(last)), number_->getParent(), done));
    builder_.SetInsertPoint(done);
    builder_.CreateRet(builder_.getTrue());
  }

  SmallVector<CallInst*> call_versions(BasicBlock& next) {
    SmallVector<CallInst*> calls;
    for (const GroupVersion& version : versions_) {
      BasicBlock* body = new_block("version");
      if (&version == &versions_.back()) {
        builder_.CreateBr(body);
      } else {
        Value* fits = builder_.getTrue();
        for (const auto [size, dimension] : zip(version.size, dimensions_)) {
          if (size != 0)
            fits = builder_.CreateAnd(builder_.CreateICmpEQ(dimension.size, builder_.getInt32(size)), fits);
        }
        BasicBlock* otherwise = new_block("otherwise");
        builder_.CreateCondBr(fits, body, otherwise);
        builder_.SetInsertPoint(otherwise);
      }
      IRBuilder<> in_body(body);
      calls.push_back(in_body.CreateCall(version.function, span_.getArg(arguments)));
      in_body.CreateBr(&next);
    }
    return calls;
  }

  static void inline_version(CallInst& call) {
    Function& version = *call.getCalledFunction();
    // The span's own parameter says as much, without a scope on every access.
    version.removeParamAttr(0, Attribute::NoAlias);
    InlineFunctionInfo info;
    InlineFunction(call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
    version.eraseFromParent();
  }

  void implement_primitives() {
    Module& module = *span_.getParent();
    const auto replace = [&](Primitive primitive, Value* value) {
      replace_calls(module, primitive, [&](IRBuilder<>&, CallInst&) { return value; });
    };
    replace(Primitive::status, status_);
    replace(Primitive::label, label_);
    replace(Primitive::dynamic_local, span_.getArg(dynamic_local));
    replace_calls(module, Primitive::local_size,
                  [&](IRBuilder<>&, CallInst& call) { return dimensions_[dimension_of(call)].size; });
    replace_calls(module, Primitive::group_id, [&](IRBuilder<>& builder, CallInst& call) {
      const Dimension& dimension = dimensions_[dimension_of(call)];
      return builder.CreateAdd(dimension.first_group, dimension.position, "", true, true);
    });

    Function* parted = module.getFunction(parted_marker);
    if (parted == nullptr) return;
    while (!parted->use_empty()) {
      auto* call = cast<CallInst>(parted->user_back());
      BasicBlock* block = call->getParent();
      changeToUnreachable(call);
      block->getTerminator()->eraseFromParent();
      IRBuilder<>(block).CreateRet(builder_.getFalse());
    }
  }

  ArrayRef<GroupVersion> versions_;
  Function& span_;
  IRBuilder<> builder_;
  std::array<Dimension, 3> dimensions_{};
  PHINode* number_ = nullptr;
  Value* status_ = nullptr;
  Value* label_ = nullptr;
};

}  // namespace

Function& build_span(ArrayRef<GroupVersion> versions) { return SpanBuilder(versions).run(); }

}  // namespace kiln::compiler::cpu
