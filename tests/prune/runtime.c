// A stand-in for the HIP runtime. It reads every byte of each bundle that it is handed, and writes
// the bundle to $BUNDLES/<number>. Built with -DLOADER, it is a program that opens a library and
// prints what one of its functions returns for a null argument.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LOADER

int main(int count, char **arguments) {
  void *library = count == 3 ? dlopen(arguments[1], RTLD_LAZY) : NULL;
  int (*function)(void *) = library ? (int (*)(void *))dlsym(library, arguments[2]) : NULL;
  if (function == NULL) {
    perror(dlerror());
    return 1;
  }
  printf("%d\n", function(NULL));
  return 0;
}

#else

struct Record {
  uint32_t magic, version;
  const unsigned char *bundle;
};

static uint64_t number(const unsigned char *bytes, int size) {
  uint64_t value = 0;
  while (size-- > 0)
    value = value << 8 | bytes[size];
  return value;
}

static uint64_t bundle_size(const unsigned char *bundle) {
  if (bundle[0] == 'C')
    return number(bundle + 8, number(bundle + 4, 2) == 2 ? 4 : 8);
  if (bundle[0] != '_')
    abort();
  uint64_t end = 0;
  const unsigned char *entry = bundle + 32;
  for (uint64_t left = number(bundle + 24, 8); left > 0; left--) {
    uint64_t entry_end = number(entry, 8) + number(entry + 8, 8);
    end = entry_end > end ? entry_end : end;
    entry += 24 + number(entry + 16, 8);
  }
  return end;
}

void *__hipRegisterFatBinary(const struct Record *record) {
  static int registered;
  char *path = NULL;
  if (record->magic != 0x48495046 || record->version != 1 ||
      asprintf(&path, "%s/%04d", getenv("BUNDLES"), registered++) < 0)
    abort();
  FILE *file = fopen(path, "wb");
  if (file == NULL || fwrite(record->bundle, bundle_size(record->bundle), 1, file) != 1)
    abort();
  fclose(file);
  free(path);
  return &registered;
}

void __hipUnregisterFatBinary(void) {}
void __hipRegisterFunction(void) {}
void __hipRegisterVar(void) {}
void __hipPopCallConfiguration(void) {}
void hipLaunchKernel(void) {}

#endif
