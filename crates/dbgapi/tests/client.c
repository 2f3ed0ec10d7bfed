/* A client of libgpuobj_dbgapi.so.
 *
 *   client describe MACHINE         prints an architecture's facts as JSON
 *   client classify MACHINE HEX...  prints a JSON row for each instruction
 *   client misuse                   checks the status of each kind of wrong call
 *
 * Each fails if memory that the library allocated is left over.
 */

#include "../include/gpuobj_dbgapi.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      (void)fputs("failed: " #condition "\n", stderr);                                             \
      exit(1);                                                                                     \
    }                                                                                              \
  } while (0)
#define OK(call) CHECK((call) == AMD_DBGAPI_STATUS_SUCCESS)
#define FAILS(call, status) CHECK((call) == AMD_DBGAPI_STATUS_ERROR_##status)
#define GET(kind, id, query, out)                                                                  \
  OK(amd_dbgapi_##kind##_get_info(id, AMD_DBGAPI_##query, sizeof(out), (void *)&(out)))

enum { ADDRESS = 0x100000, GFX900 = 0x2c, GFX1030 = 0x36, GFX803 = 0x2a };

static int live, out_of_memory, messages;

static void *allocate(size_t size) {
  live += !out_of_memory;
  return out_of_memory ? NULL : malloc(size);
}

static void release(void *memory) {
  live -= memory != NULL;
  free(memory);
}

static void count_message(amd_dbgapi_log_level_t level, const char *text) {
  messages += level == AMD_DBGAPI_LOG_LEVEL_TRACE && strstr(text, "get_architecture") != NULL;
}

#define NEVER_CALLED ((void (*)(void))abort)
static amd_dbgapi_callbacks_t callbacks = {
    allocate,
    release,
    (__typeof__(callbacks.client_process_get_info))NEVER_CALLED,
    (__typeof__(callbacks.insert_breakpoint))NEVER_CALLED,
    (__typeof__(callbacks.remove_breakpoint))NEVER_CALLED,
    (__typeof__(callbacks.xfer_global_memory))NEVER_CALLED,
    count_message,
};

static const char *comma(size_t index) { return index == 0 ? "" : ","; }

static void print_and_release(char *text) {
  printf("\"%s\"", text);
  release(text);
}

static void print_register(amd_dbgapi_register_id_t id) {
  char *name = NULL;
  GET(register, id, REGISTER_INFO_NAME, name);
  print_and_release(name);
}

static void print_space(amd_dbgapi_address_space_id_t id) {
  char *name = NULL;
  GET(address_space, id, ADDRESS_SPACE_INFO_NAME, name);
  print_and_release(name);
}

static void print_class(amd_dbgapi_register_class_id_t id) {
  char *name = NULL;
  GET(architecture_register_class, id, REGISTER_CLASS_INFO_NAME, name);
  print_and_release(name);
}

static void describe_registers(amd_dbgapi_architecture_id_t architecture) {
  size_t class_count = 0, count = 0;
  amd_dbgapi_register_class_id_t *classes = NULL;
  amd_dbgapi_register_id_t *registers = NULL;
  amd_dbgapi_architecture_id_t owner;
  OK(amd_dbgapi_architecture_register_class_list(architecture, &class_count, &classes));
  OK(amd_dbgapi_architecture_register_list(architecture, &count, &registers));

  printf("\"register_classes\":[");
  for (size_t i = 0; i < class_count; i++) {
    GET(architecture_register_class, classes[i], REGISTER_CLASS_INFO_ARCHITECTURE, owner);
    CHECK(owner.handle == architecture.handle);
    printf("%s", comma(i));
    print_class(classes[i]);
  }

  printf("],\"registers\":[");
  for (size_t i = 0; i < count; i++) {
    uint64_t size = 0, dwarf = 0;
    amd_dbgapi_register_properties_t properties;
    char *type = NULL;
    GET(register, registers[i], REGISTER_INFO_ARCHITECTURE, owner);
    CHECK(owner.handle == architecture.handle);
    GET(register, registers[i], REGISTER_INFO_SIZE, size);
    GET(register, registers[i], REGISTER_INFO_TYPE, type);
    GET(register, registers[i], REGISTER_INFO_PROPERTIES, properties);
    printf("%s[", comma(i));
    print_register(registers[i]);
    printf(",%" PRIu64 ",", size);
    print_and_release(type);
    amd_dbgapi_status_t status =
        amd_dbgapi_register_get_info(registers[i], AMD_DBGAPI_REGISTER_INFO_DWARF, 8, &dwarf);
    if (status == AMD_DBGAPI_STATUS_ERROR_NOT_AVAILABLE) {
      printf(",null,[");
    } else {
      OK(status);
      printf(",%" PRIu64 ",[", dwarf);
    }
    for (size_t c = 0, found = 0; c < class_count; c++) {
      amd_dbgapi_register_class_state_t state;
      OK(amd_dbgapi_register_is_in_register_class(classes[c], registers[i], &state));
      if (state == AMD_DBGAPI_REGISTER_CLASS_STATE_MEMBER) {
        printf("%s", comma(found++));
        print_class(classes[c]);
      }
    }
    printf("],%d]", (int)properties);
  }

  printf("],\"dwarf_to_register_index\":[");
  for (size_t number = 0, found = 0; number < 4096; number++) {
    amd_dbgapi_register_id_t id;
    amd_dbgapi_status_t status = amd_dbgapi_dwarf_register_to_register(architecture, number, &id);
    if (status != AMD_DBGAPI_STATUS_ERROR_INVALID_ARGUMENT_COMPATIBILITY) {
      size_t index = 0;
      OK(status);
      while (index < count && registers[index].handle != id.handle)
        index++;
      printf("%s[%zu,%zu]", comma(found++), number, index);
    }
  }
  printf("],");
  release(classes);
  release(registers);
}

static void describe_addresses(amd_dbgapi_architecture_id_t architecture) {
  size_t count = 0;
  uint64_t dwarf = 0;
  amd_dbgapi_address_space_id_t *spaces = NULL, space;
  OK(amd_dbgapi_architecture_address_space_list(architecture, &count, &spaces));
  printf("\"address_spaces\":[");
  for (size_t i = 0; i < count; i++) {
    uint64_t bits = 0, null = 0;
    amd_dbgapi_address_space_access_t access;
    amd_dbgapi_segment_address_dependency_t dependency;
    GET(address_space, spaces[i], ADDRESS_SPACE_INFO_ADDRESS_SIZE, bits);
    GET(address_space, spaces[i], ADDRESS_SPACE_INFO_NULL_ADDRESS, null);
    GET(address_space, spaces[i], ADDRESS_SPACE_INFO_ACCESS, access);
    GET(address_space, spaces[i], ADDRESS_SPACE_INFO_DWARF, dwarf);
    OK(amd_dbgapi_address_dependency(spaces[i], 16, &dependency));
    OK(amd_dbgapi_dwarf_address_space_to_address_space(architecture, dwarf, &space));
    CHECK(space.handle == spaces[i].handle);
    printf("%s{\"name\":", comma(i));
    print_space(spaces[i]);
    printf(",\"address_size\":%" PRIu64 ",\"null\":%" PRIu64 ",\"access\":%d,\"dwarf\":%" PRIu64
           ",\"dependency_at_16\":%d}",
           bits, null, (int)access, dwarf, (int)dependency);
  }
  CHECK(spaces[0].handle == AMD_DBGAPI_ADDRESS_SPACE_GLOBAL.handle);
  release(spaces);

  amd_dbgapi_address_class_id_t *classes = NULL, found;
  OK(amd_dbgapi_architecture_address_class_list(architecture, &count, &classes));
  printf("],\"address_classes\":[");
  for (size_t i = 0; i < count; i++) {
    char *name = NULL;
    GET(address_class, classes[i], ADDRESS_CLASS_INFO_NAME, name);
    GET(address_class, classes[i], ADDRESS_CLASS_INFO_ADDRESS_SPACE, space);
    GET(address_class, classes[i], ADDRESS_CLASS_INFO_DWARF, dwarf);
    OK(amd_dbgapi_dwarf_address_class_to_address_class(architecture, dwarf, &found));
    CHECK(found.handle == classes[i].handle);
    printf("%s{\"name\":", comma(i));
    print_and_release(name);
    printf(",\"space\":");
    print_space(space);
    printf(",\"dwarf\":%" PRIu64 "}", dwarf);
  }
  printf("],");
  release(classes);
}

static void describe(amd_dbgapi_architecture_id_t id) {
  char *name = NULL;
  uint8_t *breakpoint = NULL;
  uint32_t machine = 0;
  uint64_t largest = 0, alignment = 0, size = 0, adjust = 0;
  amd_dbgapi_register_id_t pc;
  GET(architecture, id, ARCHITECTURE_INFO_NAME, name);
  GET(architecture, id, ARCHITECTURE_INFO_ELF_AMDGPU_MACHINE, machine);
  GET(architecture, id, ARCHITECTURE_INFO_LARGEST_INSTRUCTION_SIZE, largest);
  GET(architecture, id, ARCHITECTURE_INFO_MINIMUM_INSTRUCTION_ALIGNMENT, alignment);
  GET(architecture, id, ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION_SIZE, size);
  GET(architecture, id, ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION, breakpoint);
  GET(architecture, id, ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION_PC_ADJUST, adjust);
  GET(architecture, id, ARCHITECTURE_INFO_PC_REGISTER, pc);

  printf("{");
  describe_registers(id);
  describe_addresses(id);
  printf("\"mach\":%" PRIu32 ",\"largest_instruction\":%" PRIu64 ",\"alignment\":%" PRIu64
         ",\"breakpoint_pc_adjust\":%" PRIu64 ",\"breakpoint\":\"",
         machine, largest, alignment, adjust);
  for (size_t i = 0; i < size; i++)
    printf("%02x", breakpoint[i]);
  printf("\",\"pc_register\":");
  print_register(pc);
  printf(",\"name\":");
  print_and_release(name);
  printf("}\n");
  release(breakpoint);
}

/* Gives the address in angle brackets. */
static amd_dbgapi_status_t bracket(amd_dbgapi_symbolizer_id_t unused, uint64_t address, char **out) {
  char *text = *out = allocate(sizeof "<0x0123456789abcdef>");
  int shift = 60;
  (void)unused;
  CHECK(text != NULL);
  while (shift > 0 && address >> shift == 0)
    shift -= 4;
  *text++ = '<';
  *text++ = '0';
  *text++ = 'x';
  for (; shift >= 0; shift -= 4)
    *text++ = "0123456789abcdef"[address >> shift & 15];
  *text++ = '>';
  *text = 0;
  return AMD_DBGAPI_STATUS_SUCCESS;
}

static void classify(amd_dbgapi_architecture_id_t architecture, const char *hex) {
  /* For each kind, its information: n for a number and r for a register. */
  static const char *const layouts[] = {"",     "", "n", "n", "rr", "rr", "nrr",
                                        "rrrr", "", "n", "",  "",   "",   ""};
  uint8_t bytes[32];
  uint64_t size = strlen(hex) / 2, text_size = size, *information = NULL;
  CHECK(size <= sizeof bytes);
  for (size_t i = 0; i < size; i++)
    bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);

  amd_dbgapi_instruction_kind_t kind;
  amd_dbgapi_instruction_properties_t properties;
  char *text = NULL;
  amd_dbgapi_status_t status = amd_dbgapi_classify_instruction(
      architecture, ADDRESS, &size, bytes, &kind, &properties, (void **)&information);
  CHECK(status == amd_dbgapi_disassemble_instruction(architecture, ADDRESS, &text_size, bytes,
                                                     &text, NULL, bracket));
  CHECK(text_size == size);
  printf("[\"%s\",%d,", hex, (int)status);
  if (status != AMD_DBGAPI_STATUS_SUCCESS) {
    printf("null,null,null,null]\n");
    return;
  }
  CHECK(properties == AMD_DBGAPI_INSTRUCTION_PROPERTY_NONE);
  printf("%d,%" PRIu64 ",%s", (int)kind, size, information ? "[" : "null");
  for (size_t i = 0; layouts[kind][i] != 0; i++) {
    CHECK(information != NULL);
    printf("%s", comma(i));
    if (layouts[kind][i] == 'n')
      printf("%" PRIu64, information[i]);
    else
      print_register((amd_dbgapi_register_id_t){information[i]});
  }
  printf("%s,", information ? "]" : "");
  print_and_release(text);
  printf("]\n");
  release(information);
}

/* Returns the status that its id points at, with an empty name for success. */
static amd_dbgapi_status_t refuse(amd_dbgapi_symbolizer_id_t id, uint64_t address, char **out) {
  amd_dbgapi_status_t status = *(amd_dbgapi_status_t *)id;
  (void)address;
  if (status == AMD_DBGAPI_STATUS_SUCCESS) {
    *out = allocate(1);
    CHECK(*out != NULL);
    **out = 0;
  }
  return status;
}

static void misuse_instructions(amd_dbgapi_architecture_id_t gfx900) {
  const uint32_t branch = 0xbf820003;
  uint64_t size = 4, none = 0;
  char *text = NULL;
  void *information = NULL;
  amd_dbgapi_instruction_kind_t kind;
#define CLASSIFY(...) amd_dbgapi_classify_instruction(gfx900, __VA_ARGS__)
  OK(CLASSIFY(0, &size, &branch, &kind, NULL, NULL));
  FAILS(CLASSIFY(2, &size, &branch, &kind, NULL, NULL), INVALID_ARGUMENT);
  FAILS(CLASSIFY(0, &none, &branch, &kind, NULL, NULL), INVALID_ARGUMENT);
  FAILS(CLASSIFY(0, NULL, &branch, &kind, NULL, NULL), INVALID_ARGUMENT);
  FAILS(CLASSIFY(0, &size, NULL, &kind, NULL, NULL), INVALID_ARGUMENT);
  FAILS(CLASSIFY(0, &size, &branch, NULL, NULL, NULL), INVALID_ARGUMENT);
  out_of_memory = 1;
  FAILS(CLASSIFY(0, &size, &branch, &kind, NULL, &information), CLIENT_CALLBACK);
  out_of_memory = 0;

  amd_dbgapi_status_t answer = AMD_DBGAPI_STATUS_ERROR_SYMBOL_NOT_FOUND;
#define DISASSEMBLE(text, symbolizer)                                                              \
  amd_dbgapi_disassemble_instruction(gfx900, 0x1000, &size, &branch, text, (void *)&answer,        \
                                     symbolizer)
  OK(DISASSEMBLE(NULL, NULL));
  for (int i = 0; i < 2; i++) {
    OK(DISASSEMBLE(&text, i == 0 ? NULL : refuse));
    CHECK(strcmp(text, "s_branch 3  # 0x1010") == 0);
    release(text);
  }
  answer = AMD_DBGAPI_STATUS_SUCCESS;
  CHECK(DISASSEMBLE(&text, refuse) == AMD_DBGAPI_STATUS_ERROR);
  answer = AMD_DBGAPI_STATUS_ERROR;
  FAILS(DISASSEMBLE(&text, refuse), CLIENT_CALLBACK);
}

static void misuse_handles(amd_dbgapi_architecture_id_t gfx900) {
  uint64_t value = 0;
  size_t count = 0;
  amd_dbgapi_architecture_id_t gfx1030;
  amd_dbgapi_register_id_t pc;
  amd_dbgapi_register_class_id_t *classes = NULL;
  amd_dbgapi_register_class_state_t state;
  amd_dbgapi_address_space_id_t generic;
  amd_dbgapi_segment_address_dependency_t dependency;
  GET(architecture, gfx900, ARCHITECTURE_INFO_PC_REGISTER, pc);

  const uint64_t wrong[] = {0, UINT64_MAX, pc.handle + 0x10000};
  for (size_t i = 0; i < 3; i++) {
#define QUERY(kind, type) amd_dbgapi_##kind##_get_info((amd_dbgapi_##type##_id_t){wrong[i]}, 1, 8, &value)
    FAILS(QUERY(architecture, architecture), INVALID_ARCHITECTURE_ID);
    FAILS(QUERY(register, register), INVALID_REGISTER_ID);
    FAILS(QUERY(architecture_register_class, register_class), INVALID_REGISTER_CLASS_ID);
    FAILS(QUERY(address_class, address_class), INVALID_ADDRESS_CLASS_ID);
    FAILS(QUERY(address_space, address_space), INVALID_ADDRESS_SPACE_ID);
  }
  const amd_dbgapi_architecture_info_t name = AMD_DBGAPI_ARCHITECTURE_INFO_NAME;
  FAILS(amd_dbgapi_architecture_get_info(gfx900, name, 4, &value), INVALID_ARGUMENT_COMPATIBILITY);
  FAILS(amd_dbgapi_architecture_get_info(gfx900, name, 8, NULL), INVALID_ARGUMENT);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the query is wrong on purpose.
  FAILS(amd_dbgapi_architecture_get_info(gfx900, name + 8, 8, &value), INVALID_ARGUMENT);
  FAILS(amd_dbgapi_architecture_register_class_list(gfx900, NULL, &classes), INVALID_ARGUMENT);
  FAILS(amd_dbgapi_dwarf_address_space_to_address_space(gfx900, 2, &generic),
        INVALID_ARGUMENT_COMPATIBILITY);
  CHECK(value == 0);

  OK(amd_dbgapi_get_architecture(GFX1030, &gfx1030));
  OK(amd_dbgapi_architecture_register_class_list(gfx1030, &count, &classes));
  FAILS(amd_dbgapi_register_is_in_register_class(classes[0], pc, &state),
        INVALID_ARGUMENT_COMPATIBILITY);
  release(classes);

  OK(amd_dbgapi_dwarf_address_space_to_address_space(gfx900, 1, &generic));
  OK(amd_dbgapi_address_dependency(generic, UINT64_C(1) << 48, &dependency));
  CHECK(dependency == AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_WORKGROUP);
}

static void misuse(void) {
  amd_dbgapi_architecture_id_t gfx900;
  uint32_t major = 1, minor = 0;
  const char *text = NULL;
  amd_dbgapi_get_version(&major, &minor, NULL);
  CHECK(major == AMD_DBGAPI_VERSION_MAJOR && minor == AMD_DBGAPI_VERSION_MINOR);
  CHECK(strstr(amd_dbgapi_get_build_name(), "gpuobj") != NULL);
  OK(amd_dbgapi_get_status_string(AMD_DBGAPI_STATUS_ERROR_SYMBOL_NOT_FOUND, &text));
  CHECK(strstr(text, "symbol") != NULL);
  FAILS(amd_dbgapi_get_status_string(AMD_DBGAPI_STATUS_SUCCESS, NULL), INVALID_ARGUMENT);

  amd_dbgapi_callbacks_t incomplete = callbacks;
  incomplete.remove_breakpoint = NULL;
  FAILS(amd_dbgapi_initialize(&incomplete), INVALID_ARGUMENT);
  FAILS(amd_dbgapi_initialize(NULL), INVALID_ARGUMENT);
  FAILS(amd_dbgapi_get_architecture(GFX900, &gfx900), NOT_INITIALIZED);
  FAILS(amd_dbgapi_finalize(), NOT_INITIALIZED);
  OK(amd_dbgapi_initialize(&callbacks));
  FAILS(amd_dbgapi_initialize(&callbacks), ALREADY_INITIALIZED);

  FAILS(amd_dbgapi_get_architecture(GFX900, NULL), INVALID_ARGUMENT);
  CHECK(messages == 0);
  amd_dbgapi_set_log_level(AMD_DBGAPI_LOG_LEVEL_TRACE);
  FAILS(amd_dbgapi_get_architecture(GFX803, &gfx900), INVALID_ELF_AMDGPU_MACHINE);
  CHECK(messages == 1);
  OK(amd_dbgapi_get_architecture(GFX900, &gfx900));
  misuse_handles(gfx900);
  misuse_instructions(gfx900);
}

int main(int count, char **arguments) {
  amd_dbgapi_architecture_id_t architecture;
  if (count < 3) {
    misuse();
  } else {
    OK(amd_dbgapi_initialize(&callbacks));
    OK(amd_dbgapi_get_architecture((uint32_t)strtoul(arguments[2], NULL, 0), &architecture));
    if (strcmp(arguments[1], "describe") == 0)
      describe(architecture);
    for (int i = 3; i < count; i++)
      classify(architecture, arguments[i]);
  }
  OK(amd_dbgapi_finalize());
  CHECK(live == 0);
  return 0;
}
