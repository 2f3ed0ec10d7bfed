/* A client in C, for any 2.x or 3.x header. It frees all that it makes.
 * Usage: client V2_OBJECT V3_OBJECT. It prints the library's version. */

#include <amd_comgr.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void require(bool holds, const char *what) {
  if (!holds) {
    puts(what);
    exit(EXIT_FAILURE);
  }
}

#define CHECK(condition) require(condition, #condition)
#define CALL(call) CHECK(amd_comgr_##call == AMD_COMGR_STATUS_SUCCESS)

static const char isa[] = "amdgcn-amd-amdhsa--gfx906";

static amd_comgr_data_t load(const char *path) {
  amd_comgr_data_t data;
  int file = open(path, O_RDONLY);
  CHECK(file >= 0);
  CALL(create_data(AMD_COMGR_DATA_KIND_EXECUTABLE, &data));
  CALL(set_data_from_file_slice(data, file, 0, (uint64_t)lseek(file, 0, SEEK_END)));
  close(file);
  return data;
}

static void count_line(const char *text, void *count) { *(int *)count += strstr(text, "first at ") != NULL; }

/* A kernel's symbol has a type of its own in V2, and is a function from V3 on. */
static void inspect(const char *path, amd_comgr_symbol_type_t kernel_type, const char *kernels_key) {
  amd_comgr_data_t data = load(path);
  amd_comgr_symbol_t symbol;
  amd_comgr_symbol_type_t type;
  uint64_t address = 0;
  CALL(symbol_lookup(data, "counter", &symbol));
  CALL(symbol_get_info(symbol, AMD_COMGR_SYMBOL_INFO_TYPE, &type));
  CHECK(type == AMD_COMGR_SYMBOL_TYPE_OBJECT);
  CALL(symbol_lookup(data, "first", &symbol));
  CALL(symbol_get_info(symbol, AMD_COMGR_SYMBOL_INFO_TYPE, &type));
  CHECK(type == kernel_type);
  CALL(symbol_get_info(symbol, AMD_COMGR_SYMBOL_INFO_VALUE, &address));

  amd_comgr_symbolizer_info_t symbolizer;
  int lines = 0;
  CALL(create_symbolizer_info(data, count_line, &symbolizer));
  CALL(symbolize(symbolizer, address, true, &lines));
  CHECK(lines == 1);
  CALL(destroy_symbolizer_info(symbolizer));

  amd_comgr_metadata_node_t root;
  amd_comgr_metadata_node_t kernels;
  size_t count = 0;
  CALL(get_data_metadata(data, &root));
  CALL(release_data(data));
  CALL(metadata_lookup(root, kernels_key, &kernels));
  CALL(destroy_metadata(root));
  CALL(get_metadata_list_size(kernels, &count));
  CHECK(count == 2);
  CALL(destroy_metadata(kernels));
}

/* Runs an action, and replaces the set by its results. */
static void step(amd_comgr_action_kind_t action, amd_comgr_action_info_t info, amd_comgr_data_set_t *set) {
  amd_comgr_data_set_t results;
  CALL(create_data_set(&results));
  CALL(do_action(action, info, *set, results));
  CALL(destroy_data_set(*set));
  *set = results;
}

static void compile(void) {
  static const char source[] = "kernel void k(global float *p) { *p = sqrt(*p); }";
  amd_comgr_action_info_t info;
  amd_comgr_data_set_t set;
  amd_comgr_data_t data;
  CALL(create_action_info(&info));
  CALL(action_info_set_isa_name(info, isa));
  CALL(action_info_set_language(info, AMD_COMGR_LANGUAGE_OPENCL_1_2));
  CALL(create_data_set(&set));
  CALL(create_data(AMD_COMGR_DATA_KIND_SOURCE, &data));
  CALL(set_data(data, strlen(source), source));
  CALL(set_data_name(data, "k.cl"));
  CALL(data_set_add(set, data));
  CALL(release_data(data));
  step(AMD_COMGR_ACTION_COMPILE_SOURCE_WITH_DEVICE_LIBS_TO_BC, info, &set);
  step(AMD_COMGR_ACTION_CODEGEN_BC_TO_RELOCATABLE, info, &set);
  step(AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE, info, &set);
  step(AMD_COMGR_ACTION_DISASSEMBLE_EXECUTABLE_TO_SOURCE, info, &set);

  static char listing[1 << 16];
  size_t size = sizeof listing;
  CALL(action_data_get_data(set, AMD_COMGR_DATA_KIND_SOURCE, 0, &data));
  CALL(get_data(data, &size, listing));
  CHECK(strstr(listing, "v_sqrt_f32") != NULL);
  CALL(release_data(data));
  CALL(destroy_data_set(set));
  CALL(destroy_action_info(info));
}

int main(int argc, char **argv) {
  size_t major = 0;
  size_t minor = 0;
  size_t isas = 0;
  CHECK(argc == 3);
  amd_comgr_get_version(&major, &minor);
  CHECK(major == AMD_COMGR_INTERFACE_VERSION_MAJOR);
  CALL(get_isa_count(&isas));
  CHECK(isas > 0);
  inspect(argv[1], AMD_COMGR_SYMBOL_TYPE_AMDGPU_HSA_KERNEL, "Kernels");
  inspect(argv[2], AMD_COMGR_SYMBOL_TYPE_FUNC, "amdhsa.kernels");
  compile();
  printf("%zu.%zu\n", major, minor);
  return EXIT_SUCCESS;
}
