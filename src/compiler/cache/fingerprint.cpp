#include "compiler/cache/fingerprint.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include "compiler/cache/archive.hpp"
#include "compiler/source_location.hpp"

static_assert(LLVM_VERSION_MAJOR == 22, "compare add_special_state with Instruction::hasSameSpecialState");

namespace kiln::compiler {

using namespace llvm;

/// Reads one function or variable.
class Fingerprints::Reader {
 public:
  explicit Reader(Fingerprints& owner) : shared_(owner.shared_) {}

  Summary read(const GlobalValue& global) && {
    // A private name is only a serial number.
    out_(global.getValueID(), global.getLinkage(), global.hasPrivateLinkage() ? "" : global.getName(),
         type(global.getValueType()), global.getAddressSpace(), global.getThreadLocalMode(),
         global.getUnnamedAddr(), global.isDeclaration(), global.isInterposable());
    if (const auto* function = dyn_cast<Function>(&global)) {
      add_function(*function);
    } else if (const auto* variable = dyn_cast<GlobalVariable>(&global)) {
      const bool has_value = variable->isConstant() && variable->hasDefinitiveInitializer();
      out_(variable->isConstant(), has_value, encode(variable->getAlign()));
      if (has_value) add_operand(*variable->getInitializer());
    } else if (const auto* alias = dyn_cast<GlobalAlias>(&global)) {
      add_operand(*alias->getAliasee());
    }
    return {out_.digest(), std::move(uses_)};
  }

 private:
  /// The digest of what `describe` packs, which is called only the first time for each `identity`.
  template <class Describe>
  Digest shared(const void* identity, Describe describe) {
    if (const auto found = shared_.find(identity); found != shared_.end()) return found->second;
    Packer packer;
    describe(packer);
    return shared_[identity] = packer.digest();
  }

  Digest type(Type* described) {
    return shared(described, [&](Packer& out) {
      if (const auto* record = dyn_cast<StructType>(described)) {
        out(record->isPacked(), record->isOpaque());
      } else if (described->isArrayTy()) {
        out(described->getArrayNumElements());
      } else if (const auto* signature = dyn_cast<FunctionType>(described)) {
        out(signature->isVarArg());
      } else {
        std::string text;
        raw_string_ostream(text) << *described;
        out(text);
      }
      out(described->getTypeID());
      for (Type* part : described->subtypes()) out(type(part));
    });
  }

  Digest attributes(const AttributeList& list) {
    return shared(list.getRawPointer(), [&](Packer& out) {
      for (const unsigned index : list.indexes()) {
        for (const Attribute& attribute : list.getAttributes(index)) {
          if (attribute.isTypeAttribute()) {
            out(index, attribute.getKindAsEnum(), type(attribute.getValueAsType()));
          } else {
            out(index, attribute.getAsString());
          }
        }
      }
    });
  }

  void add_location(const DILocation* location) {
    for (; location != nullptr; location = location->getInlinedAt()) {
      const DILocalScope& scope = *location->getScope();
      out_(true, location->getLine(), location->getDiscriminator(),
           shared(&scope, [&](Packer& out) { out(file_of(scope)); }));
    }
    out_(false);
  }

  void add_function(const Function& function) {
    out_(function.getCallingConv(), attributes(function.getAttributes()), encode(function.getAlign()));
    const DISubprogram* subprogram = function.getSubprogram();
    out_(subprogram != nullptr ? subprogram->getLine() + 1 : 0);
    for (const Argument& parameter : function.args()) number(&parameter);
    for (const BasicBlock& block : function) {
      number(&block);
      for (const Instruction& instruction : block) number(&instruction);
    }
    for (const Instruction& instruction : instructions(function)) add_instruction(instruction);
  }

  /// Counts things in the order in which they are first met.
  unsigned number(const void* thing) { return numbers_.try_emplace(thing, numbers_.size()).first->second; }

  void add_instruction(const Instruction& instruction) {
    add_operation(instruction);
    add_special_state(instruction);
    add_location(instruction.getDebugLoc().get());
    SmallVector<std::pair<unsigned, MDNode*>, 4> attached;
    instruction.getAllMetadataOtherThanDebugLoc(attached);
    out_(attached.size());
    for (const auto& [kind, node] : attached) {
      // Only LLVM's own kinds have the same number in every compile.
      if (kind_names_.size() <= kind) instruction.getContext().getMDKindNames(kind_names_);
      out_(kind_names_[kind]);
      add_metadata(node);
    }
  }

  /// An instruction, or a constant that is made of others.
  void add_operation(const User& user) {
    out_(user.getValueID(), Operator::getOpcode(&user), type(user.getType()),
         user.getRawSubclassOptionalData(), user.getNumOperands());
    if (const auto* step = dyn_cast<GEPOperator>(&user)) out_(type(step->getSourceElementType()));
    for (const Value* operand : user.operand_values()) add_operand(*operand);
  }

  /// What an instruction holds besides its operands and flags.
  void add_special_state(const Instruction& instruction) {
    if (const std::optional<SyncScope::ID> scope = getAtomicSyncScopeID(&instruction)) {
      out_(instruction.getContext().getSyncScopeName(*scope).value_or(""));
    }
    if (const auto* call = dyn_cast<CallBase>(&instruction)) {
      out_(type(call->getFunctionType()), call->getCallingConv(), attributes(call->getAttributes()),
           call->isTailCall(), call->isMustTailCall(), call->getNumOperandBundles());
      for (const auto& bundle : call->bundle_op_infos()) out_(bundle.Tag->getKey(), bundle.Begin, bundle.End);
    } else if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
      out_(encode(load->getAlign()), load->isVolatile(), load->getOrdering());
    } else if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
      out_(encode(store->getAlign()), store->isVolatile(), store->getOrdering());
    } else if (const auto* variable = dyn_cast<AllocaInst>(&instruction)) {
      out_(encode(variable->getAlign()), type(variable->getAllocatedType()));
    } else if (const auto* test = dyn_cast<CmpInst>(&instruction)) {
      out_(test->getPredicate());
    } else if (const auto* phi = dyn_cast<PHINode>(&instruction)) {
      for (const BasicBlock* block : phi->blocks()) add_operand(*block);
    } else if (const auto* choice = dyn_cast<SwitchInst>(&instruction)) {
      for (const auto& each : choice->cases()) add_operand(*each.getCaseValue());
    } else if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
      out_(encode(update->getAlign()), update->isVolatile(), update->getOrdering(), update->getOperation());
    } else if (const auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      out_(encode(swap->getAlign()), swap->isVolatile(), swap->isWeak(), swap->getSuccessOrdering(),
           swap->getFailureOrdering());
    } else if (const auto* fence = dyn_cast<FenceInst>(&instruction)) {
      out_(fence->getOrdering());
    } else if (const auto* shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
      out_(shuffle->getShuffleMask());
    } else if (const auto* extraction = dyn_cast<ExtractValueInst>(&instruction)) {
      out_(extraction->getIndices());
    } else if (const auto* insertion = dyn_cast<InsertValueInst>(&instruction)) {
      out_(insertion->getIndices());
    }
  }

  void add_operand(const Value& value) {
    out_(value.getValueID());
    if (isa<Instruction, Argument, BasicBlock>(value)) {
      out_(number(&value));
    } else if (const auto* global = dyn_cast<GlobalValue>(&value)) {
      uses_.push_back(global);
    } else if (const auto* integer = dyn_cast<ConstantInt>(&value)) {
      add_bits(value, integer->getValue());
    } else if (const auto* real = dyn_cast<ConstantFP>(&value)) {
      add_bits(value, real->getValue().bitcastToAPInt());
    } else if (const auto* data = dyn_cast<ConstantDataSequential>(&value)) {
      out_(type(value.getType()), data->getRawDataValues());
    } else if (const auto* assembly = dyn_cast<InlineAsm>(&value)) {
      out_(assembly->getAsmString(), assembly->getConstraintString(), assembly->hasSideEffects(),
           assembly->getDialect());
    } else if (const auto* wrapper = dyn_cast<MetadataAsValue>(&value)) {
      add_metadata(wrapper->getMetadata());
    } else {
      add_operation(cast<Constant>(value));
    }
  }

  void add_bits(const Value& value, const APInt& bits) {
    out_(type(value.getType()), ArrayRef(bits.getRawData(), bits.getNumWords()));
  }

  /// A node that was met before is known by its number. That ends cycles, and keeps alias scopes apart.
  void add_metadata(const Metadata* metadata) {
    out_(metadata != nullptr ? metadata->getMetadataID() + 1 : 0);
    if (const auto* text = dyn_cast_or_null<MDString>(metadata)) {
      out_(text->getString());
    } else if (const auto* value = dyn_cast_or_null<ValueAsMetadata>(metadata)) {
      add_operand(*value->getValue());
    } else if (const auto* tuple = dyn_cast_or_null<MDTuple>(metadata)) {
      const bool is_new = !numbers_.contains(tuple);
      out_(number(tuple), tuple->isDistinct(), tuple->getNumOperands());
      for (const Metadata* part : is_new ? tuple->operands() : ArrayRef<MDOperand>()) add_metadata(part);
    }
  }

  DenseMap<const void*, Digest>& shared_;
  Packer out_;
  SmallVector<const GlobalValue*, 0> uses_;
  DenseMap<const void*, unsigned> numbers_;
  SmallVector<StringRef> kind_names_;
};

Digest Fingerprints::of(const Function& root) {
  Packer out;
  out(root.getParent()->getTargetTriple().str(), root.getParent()->getDataLayoutStr());
  SmallVector<const GlobalValue*> reached = {&root};
  DenseMap<const GlobalValue*, std::size_t> places = {{&root, 0}};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const auto [known, is_new] = globals_.try_emplace(reached[next]);
    if (is_new) known->second = Reader(*this).read(*reached[next]);
    out(known->second.digest);
    for (const GlobalValue* used : known->second.uses) {
      const auto [place, is_first] = places.try_emplace(used, reached.size());
      if (is_first) reached.push_back(used);
      out(place->second);
    }
  }
  return out.digest();
}

}  // namespace kiln::compiler
