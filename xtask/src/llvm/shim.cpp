// A C interface to the parts of LLVM's MC layer that its own C interface leaves out: internal
// opcodes, their operands, and the encoder. It also survives LLVM's crashes. See mod.rs.

#include <csetjmp>
#include <csignal>
#include <memory>

#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrAnalysis.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

struct Machine {
  std::unique_ptr<MCRegisterInfo> registers;
  std::unique_ptr<MCAsmInfo> syntax;
  std::unique_ptr<MCInstrInfo> opcodes;
  std::unique_ptr<MCSubtargetInfo> subtarget;
  std::unique_ptr<MCContext> context;
  std::unique_ptr<MCInstrAnalysis> analysis;
  std::unique_ptr<MCInstPrinter> printer;
  std::unique_ptr<MCCodeEmitter> encoder;
  std::unique_ptr<MCDisassembler> decoder;
  MCInst printed;
};

struct Reply {
  uint32_t opcode, size, length;
  uint8_t bytes[20];
  char text[1024];
};

struct Operand {
  int64_t value;
  bool is_register;
};

struct OperandInfo {
  int32_t register_class, tied_to;
};

// What an opcode's MCInstrDesc says. Each list of registers ends with a zero.
struct Description {
  uint64_t target_flags;
  uint32_t results;
  bool may_load, may_store;
  uint32_t implicit_reads[8], implicit_writes[8];
};

constexpr int CRASHED = -1;
static thread_local sigjmp_buf *recovery;

static void recover(int number) {
  if (recovery != nullptr) siglongjmp(*recovery, 1);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

template <typename Job> static int guarded(Job job) {
  sigjmp_buf here;
  recovery = &here;
  int status = CRASHED;
  if (sigsetjmp(here, 0) == 0) status = job();
  recovery = nullptr;
  return status;
}

static void print(Machine &machine, const MCInst &instruction, StringRef notes, Reply &reply) {
  SmallString<1024> text;
  raw_svector_ostream stream(text);
  machine.printer->printInst(&instruction, 0, notes, *machine.subtarget, stream);
  machine.printed = instruction;
  reply.opcode = instruction.getOpcode();
  reply.length = std::min(text.size(), sizeof reply.text);
  std::copy_n(text.begin(), reply.length, reply.text);
}

extern "C" {

void shim_start() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  install_fatal_error_handler([](void *, const char *, bool) { recover(SIGABRT); });
  struct sigaction action = {};
  action.sa_handler = recover;
  action.sa_flags = SA_NODEFER | SA_ONSTACK;
  for (int number : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGABRT}) sigaction(number, &action, nullptr);
}

Machine *shim_new(const char *processor, const char *features, bool decodes) {
  const Triple triple("amdgcn-amd-amdhsa");
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  auto *m = new Machine;
  m->registers.reset(target->createMCRegInfo(triple));
  m->syntax.reset(target->createMCAsmInfo(*m->registers, triple, MCTargetOptions()));
  m->opcodes.reset(target->createMCInstrInfo());
  m->subtarget.reset(target->createMCSubtargetInfo(triple, processor, features));
  m->context = std::make_unique<MCContext>(triple, m->syntax.get(), m->registers.get(), m->subtarget.get());
  m->analysis.reset(target->createMCInstrAnalysis(m->opcodes.get()));
  m->printer.reset(target->createMCInstPrinter(triple, 0, *m->syntax, *m->opcodes, *m->registers));
  m->printer->setMCInstrAnalysis(m->analysis.get());
  m->encoder.reset(target->createMCCodeEmitter(*m->opcodes, *m->context));
  if (decodes) m->decoder.reset(target->createMCDisassembler(*m->subtarget, *m->context));
  return m;
}

void shim_free(Machine *machine) { delete machine; }

// Runs a job that calls another release of LLVM. Returns 0, or -1 if it crashed.
int shim_guard(void (*job)(void *), void *data) {
  return guarded([&] {
    job(data);
    return 0;
  });
}

// Returns a DecodeStatus. With `follow`, later text depends on this instruction, as in a listing.
int shim_decode(Machine *machine, const uint8_t *bytes, size_t length, bool follow, Reply *reply) {
  return guarded([&]() -> int {
    MCInst instruction;
    uint64_t size = 0;
    SmallString<128> notes;
    raw_svector_ostream stream(notes);
    const auto status = machine->decoder->getInstruction(instruction, size, {bytes, length}, 0, stream);
    if (status == MCDisassembler::Fail) return status;
    reply->size = size;
    print(*machine, instruction, notes, *reply);
    if (follow) machine->analysis->updateState(instruction, 0);
    return status;
  });
}

int shim_encode(Machine *machine, uint32_t opcode, const Operand *operands, size_t count, Reply *reply) {
  return guarded([&] {
    MCInst instruction;
    instruction.setOpcode(opcode);
    for (const Operand &operand : ArrayRef(operands, count)) {
      instruction.addOperand(operand.is_register ? MCOperand::createReg(operand.value)
                                                 : MCOperand::createImm(operand.value));
    }
    SmallVector<char, 32> bytes;
    SmallVector<MCFixup> fixups;
    machine->encoder->encodeInstruction(instruction, bytes, fixups, *machine->subtarget);
    reply->size = std::min(bytes.size(), sizeof reply->bytes);
    std::copy_n(bytes.begin(), reply->size, reply->bytes);
    if (!machine->decoder) print(*machine, instruction, "", *reply);
    return 0;
  });
}

uint32_t shim_opcode_count(Machine *machine) { return machine->opcodes->getNumOpcodes(); }

const char *shim_opcode_name(Machine *machine, uint32_t opcode) {
  return machine->opcodes->getName(opcode).data();
}

// Returns the number of operands, up to 32, or -1 for an opcode that has no encoding.
int shim_operands(Machine *machine, uint32_t opcode, OperandInfo *out) {
  const MCInstrDesc &description = machine->opcodes->get(opcode);
  if (description.isPseudo() || description.getSize() == 0) return -1;
  const unsigned mode = machine->subtarget->getHwMode(MCSubtargetInfo::HwMode_RegInfo);
  const int count = std::min<int>(description.getNumOperands(), 32);
  for (int i = 0; i < count; ++i) {
    out[i] = {machine->opcodes->getOpRegClassID(description.operands()[i], mode),
              description.getOperandConstraint(i, MCOI::TIED_TO)};
  }
  return count;
}

// The operands of the instruction whose text was given last. Returns their number, up to 32.
uint32_t shim_printed_operands(Machine *machine, Operand *out) {
  const uint32_t count = std::min(machine->printed.getNumOperands(), 32U);
  for (uint32_t i = 0; i < count; ++i) {
    const MCOperand &operand = machine->printed.getOperand(i);
    const int64_t immediate = operand.isImm() ? operand.getImm() : 0;
    out[i] = {operand.isReg() ? operand.getReg().id() : immediate, operand.isReg()};
  }
  return count;
}

void shim_describe(Machine *machine, uint32_t opcode, Description *out) {
  const MCInstrDesc &description = machine->opcodes->get(opcode);
  *out = {description.TSFlags, description.getNumDefs(), description.mayLoad(), description.mayStore(), {}, {}};
  llvm::copy(description.implicit_uses().take_front(7), out->implicit_reads);
  llvm::copy(description.implicit_defs().take_front(7), out->implicit_writes);
}

const char *shim_register_name(Machine *machine, uint32_t number) { return machine->registers->getName(number); }

// Returns null past the end of the class.
const char *shim_register(Machine *machine, uint32_t register_class, uint32_t index, uint32_t *number) {
  const MCRegisterClass &members = machine->registers->getRegClass(register_class);
  if (index >= members.getNumRegs()) return nullptr;
  *number = members.getRegister(index);
  return machine->registers->getName(*number);
}
}
