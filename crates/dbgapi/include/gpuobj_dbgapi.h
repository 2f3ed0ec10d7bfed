/* The functions of amd-dbgapi 0.77 that need no process, as libgpuobj_dbgapi.so has them.
 *
 * Names, numbers and signatures are amd-dbgapi's, so include either this header or that library's.
 * Call amd_dbgapi_initialize first. Any thread may call any function. Lists, strings and byte
 * arrays come from the allocate_memory callback and belong to the caller, unless a comment says
 * otherwise. A call that fails leaves its outputs as they were.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */

#ifndef GPUOBJ_DBGAPI_H
#define GPUOBJ_DBGAPI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define AMD_DBGAPI_VERSION_MAJOR 0
#define AMD_DBGAPI_VERSION_MINOR 77

typedef uint64_t amd_dbgapi_size_t;
typedef uint64_t amd_dbgapi_global_address_t;
typedef uint64_t amd_dbgapi_segment_address_t;

/* The handle 0 names nothing. */
typedef struct { uint64_t handle; } amd_dbgapi_architecture_id_t;
typedef struct { uint64_t handle; } amd_dbgapi_register_id_t;
typedef struct { uint64_t handle; } amd_dbgapi_register_class_id_t;
typedef struct { uint64_t handle; } amd_dbgapi_address_class_id_t;
typedef struct { uint64_t handle; } amd_dbgapi_address_space_id_t;
typedef struct { uint64_t handle; } amd_dbgapi_breakpoint_id_t;
typedef struct { uint64_t handle; } amd_dbgapi_process_id_t;
typedef struct { uint64_t handle; } amd_dbgapi_wave_id_t;

/* The client gives these their meaning. */
typedef struct amd_dbgapi_client_process_s *amd_dbgapi_client_process_id_t;
typedef struct amd_dbgapi_symbolizer_id_s *amd_dbgapi_symbolizer_id_t;

/* The statuses that these functions return or accept. */
typedef enum {
  AMD_DBGAPI_STATUS_SUCCESS = 0,
  AMD_DBGAPI_STATUS_ERROR = -1,
  AMD_DBGAPI_STATUS_FATAL = -2,
  AMD_DBGAPI_STATUS_ERROR_NOT_AVAILABLE = -4,
  AMD_DBGAPI_STATUS_ERROR_INVALID_ARGUMENT = -6,
  AMD_DBGAPI_STATUS_ERROR_INVALID_ARGUMENT_COMPATIBILITY = -7,
  AMD_DBGAPI_STATUS_ERROR_ALREADY_INITIALIZED = -8,
  AMD_DBGAPI_STATUS_ERROR_NOT_INITIALIZED = -9,
  AMD_DBGAPI_STATUS_ERROR_INVALID_ARCHITECTURE_ID = -12,
  AMD_DBGAPI_STATUS_ERROR_ILLEGAL_INSTRUCTION = -13,
  AMD_DBGAPI_STATUS_ERROR_INVALID_ELF_AMDGPU_MACHINE = -15,
  AMD_DBGAPI_STATUS_ERROR_INVALID_REGISTER_CLASS_ID = -32,
  AMD_DBGAPI_STATUS_ERROR_INVALID_REGISTER_ID = -33,
  AMD_DBGAPI_STATUS_ERROR_INVALID_ADDRESS_CLASS_ID = -35,
  AMD_DBGAPI_STATUS_ERROR_INVALID_ADDRESS_SPACE_ID = -36,
  AMD_DBGAPI_STATUS_ERROR_CLIENT_CALLBACK = -41,
  AMD_DBGAPI_STATUS_ERROR_SYMBOL_NOT_FOUND = -43
} amd_dbgapi_status_t;

/* ---- The library ---- */

typedef enum {
  AMD_DBGAPI_LOG_LEVEL_NONE = 0,
  AMD_DBGAPI_LOG_LEVEL_FATAL_ERROR = 1,
  AMD_DBGAPI_LOG_LEVEL_WARNING = 2,
  AMD_DBGAPI_LOG_LEVEL_INFO = 3,
  AMD_DBGAPI_LOG_LEVEL_TRACE = 4,
  AMD_DBGAPI_LOG_LEVEL_VERBOSE = 5
} amd_dbgapi_log_level_t;

typedef enum {
  AMD_DBGAPI_CLIENT_PROCESS_INFO_OS_PID = 1,
  AMD_DBGAPI_CLIENT_PROCESS_INFO_CORE_STATE = 2
} amd_dbgapi_client_process_info_t;

/* All seven must be set. The four that take a process are never called. */
typedef struct amd_dbgapi_callbacks_s {
  void *(*allocate_memory)(size_t byte_size);
  void (*deallocate_memory)(void *data);
  amd_dbgapi_status_t (*client_process_get_info)(amd_dbgapi_client_process_id_t process,
                                                 amd_dbgapi_client_process_info_t query,
                                                 size_t value_size, void *value);
  amd_dbgapi_status_t (*insert_breakpoint)(amd_dbgapi_client_process_id_t process,
                                           amd_dbgapi_global_address_t address,
                                           amd_dbgapi_breakpoint_id_t breakpoint);
  amd_dbgapi_status_t (*remove_breakpoint)(amd_dbgapi_client_process_id_t process,
                                           amd_dbgapi_breakpoint_id_t breakpoint);
  amd_dbgapi_status_t (*xfer_global_memory)(amd_dbgapi_client_process_id_t process,
                                            amd_dbgapi_global_address_t address,
                                            amd_dbgapi_size_t *value_size, void *read_buffer,
                                            const void *write_buffer);
  void (*log_message)(amd_dbgapi_log_level_t level, const char *message);
} amd_dbgapi_callbacks_t;

/* Copies the callbacks. */
amd_dbgapi_status_t amd_dbgapi_initialize(amd_dbgapi_callbacks_t *callbacks);
amd_dbgapi_status_t amd_dbgapi_finalize(void);

/* These four work at any time. Their strings are the library's: do not free them. */
void amd_dbgapi_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch);
const char *amd_dbgapi_get_build_name(void);
amd_dbgapi_status_t amd_dbgapi_get_status_string(amd_dbgapi_status_t status, const char **text);
/* From TRACE on, every call that fails is logged. */
void amd_dbgapi_set_log_level(amd_dbgapi_log_level_t level);

/* ---- Architectures ----
 *
 * Each _get_info function stores one value, whose type is beside its query. value_size must be
 * exactly that type's size, or the status is INVALID_ARGUMENT_COMPATIBILITY. */

typedef enum {
  AMD_DBGAPI_ARCHITECTURE_INFO_NAME = 1 /* char * */,
  AMD_DBGAPI_ARCHITECTURE_INFO_ELF_AMDGPU_MACHINE = 2 /* uint32_t */,
  AMD_DBGAPI_ARCHITECTURE_INFO_LARGEST_INSTRUCTION_SIZE = 3 /* amd_dbgapi_size_t */,
  AMD_DBGAPI_ARCHITECTURE_INFO_MINIMUM_INSTRUCTION_ALIGNMENT = 4 /* amd_dbgapi_size_t */,
  AMD_DBGAPI_ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION_SIZE = 5 /* amd_dbgapi_size_t */,
  AMD_DBGAPI_ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION = 6 /* uint8_t * */,
  AMD_DBGAPI_ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION_PC_ADJUST = 7 /* amd_dbgapi_size_t */,
  AMD_DBGAPI_ARCHITECTURE_INFO_PC_REGISTER = 8 /* amd_dbgapi_register_id_t */
} amd_dbgapi_architecture_info_t;

/* machine is the low byte of a code object's e_flags. */
amd_dbgapi_status_t amd_dbgapi_get_architecture(uint32_t machine,
                                                amd_dbgapi_architecture_id_t *architecture);
amd_dbgapi_status_t amd_dbgapi_architecture_get_info(amd_dbgapi_architecture_id_t architecture,
                                                     amd_dbgapi_architecture_info_t query,
                                                     size_t value_size, void *value);

/* ---- Instructions ----
 *
 * *size is the number of bytes at memory on entry, and the instruction's size on return. address
 * must be a multiple of 4. */

/* Beside each kind are the 64-bit values of its information. A pair is two register handles, the
 * low half first. A kind with none has NULL for its information. */
typedef enum {
  AMD_DBGAPI_INSTRUCTION_KIND_UNKNOWN = 0,
  AMD_DBGAPI_INSTRUCTION_KIND_SEQUENTIAL = 1,
  AMD_DBGAPI_INSTRUCTION_KIND_DIRECT_BRANCH = 2 /* target */,
  AMD_DBGAPI_INSTRUCTION_KIND_DIRECT_BRANCH_CONDITIONAL = 3 /* target */,
  AMD_DBGAPI_INSTRUCTION_KIND_INDIRECT_BRANCH_REGISTER_PAIR = 4 /* pair */,
  AMD_DBGAPI_INSTRUCTION_KIND_INDIRECT_BRANCH_CONDITIONAL_REGISTER_PAIR = 5 /* pair */,
  AMD_DBGAPI_INSTRUCTION_KIND_DIRECT_CALL_REGISTER_PAIR = 6 /* target, return pair */,
  AMD_DBGAPI_INSTRUCTION_KIND_INDIRECT_CALL_REGISTER_PAIRS = 7 /* pair, return pair */,
  AMD_DBGAPI_INSTRUCTION_KIND_TERMINATE = 8,
  AMD_DBGAPI_INSTRUCTION_KIND_TRAP = 9 /* trap id */,
  AMD_DBGAPI_INSTRUCTION_KIND_HALT = 10,
  AMD_DBGAPI_INSTRUCTION_KIND_BARRIER = 11,
  AMD_DBGAPI_INSTRUCTION_KIND_SLEEP = 12,
  AMD_DBGAPI_INSTRUCTION_KIND_SPECIAL = 13
} amd_dbgapi_instruction_kind_t;

typedef enum {
  AMD_DBGAPI_INSTRUCTION_PROPERTY_NONE = 0
} amd_dbgapi_instruction_properties_t;

/* properties and information may be NULL. */
amd_dbgapi_status_t amd_dbgapi_classify_instruction(
    amd_dbgapi_architecture_id_t architecture, amd_dbgapi_global_address_t address,
    amd_dbgapi_size_t *size, const void *memory, amd_dbgapi_instruction_kind_t *kind,
    amd_dbgapi_instruction_properties_t *properties, void **information);

/* text and symbolizer may be NULL. A branch's target follows the instruction after "  # ". The
 * symbolizer may name it, with a string that the library gives to deallocate_memory, or return
 * SYMBOL_NOT_FOUND to have it in hexadecimal. */
amd_dbgapi_status_t amd_dbgapi_disassemble_instruction(
    amd_dbgapi_architecture_id_t architecture, amd_dbgapi_global_address_t address,
    amd_dbgapi_size_t *size, const void *memory, char **text,
    amd_dbgapi_symbolizer_id_t symbolizer_id,
    amd_dbgapi_status_t (*symbolizer)(amd_dbgapi_symbolizer_id_t symbolizer_id,
                                      amd_dbgapi_global_address_t address, char **symbol));

/* ---- Registers ---- */

typedef enum {
  AMD_DBGAPI_REGISTER_CLASS_INFO_ARCHITECTURE = 1 /* amd_dbgapi_architecture_id_t */,
  AMD_DBGAPI_REGISTER_CLASS_INFO_NAME = 2 /* char * */
} amd_dbgapi_register_class_info_t;

typedef enum {
  AMD_DBGAPI_REGISTER_INFO_ARCHITECTURE = 1 /* amd_dbgapi_architecture_id_t */,
  AMD_DBGAPI_REGISTER_INFO_NAME = 2 /* char * */,
  AMD_DBGAPI_REGISTER_INFO_SIZE = 3 /* amd_dbgapi_size_t */,
  AMD_DBGAPI_REGISTER_INFO_TYPE = 4 /* char * */,
  AMD_DBGAPI_REGISTER_INFO_DWARF = 5 /* uint64_t, or the status NOT_AVAILABLE */,
  AMD_DBGAPI_REGISTER_INFO_PROPERTIES = 6 /* amd_dbgapi_register_properties_t */
} amd_dbgapi_register_info_t;

typedef enum {
  AMD_DBGAPI_REGISTER_PROPERTY_NONE = 0,
  AMD_DBGAPI_REGISTER_PROPERTY_READONLY_BITS = 1,
  AMD_DBGAPI_REGISTER_PROPERTY_VOLATILE = 2,
  AMD_DBGAPI_REGISTER_PROPERTY_INVALIDATE_VOLATILE = 4
} amd_dbgapi_register_properties_t;

typedef enum {
  AMD_DBGAPI_REGISTER_CLASS_STATE_NOT_MEMBER = 0,
  AMD_DBGAPI_REGISTER_CLASS_STATE_MEMBER = 1
} amd_dbgapi_register_class_state_t;

amd_dbgapi_status_t amd_dbgapi_architecture_register_class_list(
    amd_dbgapi_architecture_id_t architecture, size_t *count,
    amd_dbgapi_register_class_id_t **classes);
amd_dbgapi_status_t amd_dbgapi_architecture_register_class_get_info(
    amd_dbgapi_register_class_id_t register_class, amd_dbgapi_register_class_info_t query,
    size_t value_size, void *value);
amd_dbgapi_status_t amd_dbgapi_architecture_register_list(
    amd_dbgapi_architecture_id_t architecture, size_t *count, amd_dbgapi_register_id_t **registers);
amd_dbgapi_status_t amd_dbgapi_register_get_info(amd_dbgapi_register_id_t reg,
                                                 amd_dbgapi_register_info_t query,
                                                 size_t value_size, void *value);
amd_dbgapi_status_t amd_dbgapi_register_is_in_register_class(
    amd_dbgapi_register_class_id_t register_class, amd_dbgapi_register_id_t reg,
    amd_dbgapi_register_class_state_t *state);
/* For this and the other two dwarf functions, an unknown number is
 * INVALID_ARGUMENT_COMPATIBILITY. */
amd_dbgapi_status_t amd_dbgapi_dwarf_register_to_register(
    amd_dbgapi_architecture_id_t architecture, uint64_t number, amd_dbgapi_register_id_t *reg);

/* ---- Address classes and spaces ---- */

typedef enum {
  AMD_DBGAPI_ADDRESS_CLASS_INFO_NAME = 1 /* char * */,
  AMD_DBGAPI_ADDRESS_CLASS_INFO_ADDRESS_SPACE = 2 /* amd_dbgapi_address_space_id_t */,
  AMD_DBGAPI_ADDRESS_CLASS_INFO_DWARF = 3 /* uint64_t */
} amd_dbgapi_address_class_info_t;

typedef enum {
  AMD_DBGAPI_ADDRESS_SPACE_INFO_NAME = 1 /* char * */,
  AMD_DBGAPI_ADDRESS_SPACE_INFO_ADDRESS_SIZE = 2 /* amd_dbgapi_size_t, in bits */,
  AMD_DBGAPI_ADDRESS_SPACE_INFO_NULL_ADDRESS = 3 /* amd_dbgapi_segment_address_t */,
  AMD_DBGAPI_ADDRESS_SPACE_INFO_ACCESS = 4 /* amd_dbgapi_address_space_access_t */,
  AMD_DBGAPI_ADDRESS_SPACE_INFO_DWARF = 5 /* uint64_t */
} amd_dbgapi_address_space_info_t;

typedef enum {
  AMD_DBGAPI_ADDRESS_SPACE_ACCESS_ALL = 1,
  AMD_DBGAPI_ADDRESS_SPACE_ACCESS_PROGRAM_CONSTANT = 2,
  AMD_DBGAPI_ADDRESS_SPACE_ACCESS_DISPATCH_CONSTANT = 3
} amd_dbgapi_address_space_access_t;

typedef enum {
  AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_NONE = 0,
  AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_LANE = 1,
  AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_WAVE = 2,
  AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_WORKGROUP = 3,
  AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_AGENT = 4,
  AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_PROCESS = 5
} amd_dbgapi_segment_address_dependency_t;

/* Every architecture shares the global address space. */
#ifdef __cplusplus
#define AMD_DBGAPI_ADDRESS_SPACE_GLOBAL (amd_dbgapi_address_space_id_t{1})
#else
#define AMD_DBGAPI_ADDRESS_SPACE_GLOBAL ((amd_dbgapi_address_space_id_t){1})
#endif

amd_dbgapi_status_t amd_dbgapi_architecture_address_class_list(
    amd_dbgapi_architecture_id_t architecture, size_t *count,
    amd_dbgapi_address_class_id_t **classes);
amd_dbgapi_status_t amd_dbgapi_address_class_get_info(amd_dbgapi_address_class_id_t address_class,
                                                      amd_dbgapi_address_class_info_t query,
                                                      size_t value_size, void *value);
amd_dbgapi_status_t amd_dbgapi_dwarf_address_class_to_address_class(
    amd_dbgapi_architecture_id_t architecture, uint64_t number,
    amd_dbgapi_address_class_id_t *address_class);
amd_dbgapi_status_t amd_dbgapi_architecture_address_space_list(
    amd_dbgapi_architecture_id_t architecture, size_t *count,
    amd_dbgapi_address_space_id_t **spaces);
amd_dbgapi_status_t amd_dbgapi_address_space_get_info(amd_dbgapi_address_space_id_t space,
                                                      amd_dbgapi_address_space_info_t query,
                                                      size_t value_size, void *value);
amd_dbgapi_status_t amd_dbgapi_dwarf_address_space_to_address_space(
    amd_dbgapi_architecture_id_t architecture, uint64_t number,
    amd_dbgapi_address_space_id_t *space);
/* What an address's meaning depends on. A generic address is judged by its aperture. */
amd_dbgapi_status_t amd_dbgapi_address_dependency(
    amd_dbgapi_address_space_id_t space, amd_dbgapi_segment_address_t address,
    amd_dbgapi_segment_address_dependency_t *dependency);

#ifdef __cplusplus
}
#endif

#endif
