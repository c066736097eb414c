// Prints what one release of LLVM knows about AMDGPU's opcodes, as one line of JSON for each.

#include "llvm/Config/llvm-config.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTargetMC();

// The target's own headers are not installed.
namespace llvm::AMDGPU {
#if LLVM_VERSION_MAJOR >= 21
enum class OpName : uint8_t;
#else
using OpName = uint16_t;
#endif
int16_t getNamedOperandIdx(uint16_t Opcode, OpName Name);
} // namespace llvm::AMDGPU

// The number of each operand's name, or -1. The library does not say how many names there are:
// the first number past them is the first that claims an operand which is absent or taken.
static std::vector<std::vector<int>> nameNumbers(const MCInstrInfo &II) {
  std::vector<std::vector<int>> Numbers;
  for (unsigned Op = 0; Op < II.getNumOpcodes(); ++Op)
    Numbers.emplace_back(II.get(Op).getNumOperands(), -1);
  for (int Name = 0;; ++Name) {
    std::vector<int *> Claimed;
    for (unsigned Op = 0; Op < II.getNumOpcodes(); ++Op) {
      int At = AMDGPU::getNamedOperandIdx(Op, AMDGPU::OpName(Name));
      if (At == -1)
        continue;
      if (unsigned(At) >= Numbers[Op].size() || Numbers[Op][At] != -1)
        return Numbers;
      Claimed.push_back(&Numbers[Op][At]);
    }
    for (int *Number : Claimed)
      *Number = Name;
  }
}

static json::Array implicitRegisters(const MCInstrDesc &D, bool Defs, const MCRegisterInfo &RI) {
#if LLVM_VERSION_MAJOR >= 16
  ArrayRef<MCPhysReg> Registers = Defs ? D.implicit_defs() : D.implicit_uses();
#else
  ArrayRef<MCPhysReg> Registers(Defs ? D.getImplicitDefs() : D.getImplicitUses(),
                                Defs ? D.getNumImplicitDefs() : D.getNumImplicitUses());
#endif
  json::Array Names;
  for (MCPhysReg R : Registers)
    Names.push_back("$" + StringRef(RI.getName(R)).lower());
  return Names;
}

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
#if LLVM_VERSION_MAJOR >= 22
  Triple Name("amdgcn--");
#else
  std::string Name("amdgcn--");
#endif
  std::string Error;
  const Target *T = TargetRegistry::lookupTarget(Name, Error);
  const MCInstrInfo &II = *T->createMCInstrInfo();
  const MCRegisterInfo &RI = *T->createMCRegInfo(Name);
  auto Numbers = nameNumbers(II);

  // The widths of an operand's class in wave64 and in wave32, which differ for a lane mask.
#if LLVM_VERSION_MAJOR >= 22
  std::vector<unsigned> Modes;
  for (auto [CPU, Wave] : {std::pair("gfx908", "+wavefrontsize64"), {"gfx1100", "+wavefrontsize32"}})
    Modes.push_back(
        T->createMCSubtargetInfo(Name, CPU, Wave)->getHwMode(MCSubtargetInfo::HwMode_RegInfo));
#endif
  auto classes = [&](const MCOperandInfo &O) {
    std::vector<int> IDs;
#if LLVM_VERSION_MAJOR >= 22
    for (unsigned Mode : Modes)
      IDs.push_back(O.RegClass < 0 ? -1 : II.getOpRegClassID(O, Mode));
#else
    IDs.push_back(O.isLookupPtrRegClass() ? -1 : O.RegClass);
#endif
    json::Object Widths;
    for (int ID : IDs)
      if (ID >= 0)
        Widths[RI.getRegClassName(&RI.getRegClass(ID))] = RI.getRegClass(ID).getSizeInBits();
    return Widths;
  };

  for (unsigned Op = 0; Op < II.getNumOpcodes(); ++Op) {
    const MCInstrDesc &D = II.get(Op);
    json::Array Operands, Flags;
    for (const MCOperandInfo &O : D.operands()) {
      unsigned At = Operands.size();
      Operands.push_back(json::Object{{"name", Numbers[Op][At]},
                                      {"classes", classes(O)},
                                      {"type", O.OperandType},
                                      {"tied_to", D.getOperandConstraint(At, MCOI::TIED_TO)},
                                      {"early_clobber",
                                       D.getOperandConstraint(At, MCOI::EARLY_CLOBBER) != -1}});
    }
#define FLAG(F) if (D.getFlags() & (1ULL << MCID::F)) Flags.push_back(#F);
    FLAG(Pseudo) FLAG(Variadic) FLAG(Return) FLAG(Call) FLAG(Barrier)
    FLAG(Terminator) FLAG(Branch) FLAG(Compare) FLAG(MayLoad) FLAG(MayStore) FLAG(Commutable)
    FLAG(UnmodeledSideEffects) FLAG(Convergent)
#if LLVM_VERSION_MAJOR >= 15
    FLAG(Meta)
#endif
    outs() << json::Value(json::Object{{"name", II.getName(Op)},
                                       {"defs", D.getNumDefs()},
                                       {"operands", std::move(Operands)},
                                       {"implicit_defs", implicitRegisters(D, true, RI)},
                                       {"implicit_uses", implicitRegisters(D, false, RI)},
                                       {"flags", std::move(Flags)},
                                       {"ts_flags", std::to_string(D.TSFlags)}})
           << "\n";
  }
}
