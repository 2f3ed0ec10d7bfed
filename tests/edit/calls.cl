// Calls, tables, pointers in data, and a variable that is reached through the global offset table.
constant int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
constant int squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
static constant int *constant tables[2] = {primes, squares + 2};
global int zeros[100];
global int counter = 7;
global int *global where = &zeros[3];
__attribute__((visibility("default"))) global int shared_with_others = 1;

__attribute__((noinline)) int leaf(int i) { return primes[i & 7] * counter++; }
__attribute__((noinline)) static int middle(int i) { return leaf(i) + leaf(i * i) + *where; }
__attribute__((noinline)) int stranger(int i) { return tables[i & 1][i >> 1]; }

kernel void caller(global int *p, int n) {
  for (int i = 0; i < n; i++)
    if (p[i] > 3)
      p[i] = middle(p[i]) + shared_with_others;
}

kernel void other(global int *p, local int *scratch) {
  scratch[*p] = stranger(p[__builtin_amdgcn_workitem_id_x()]);
  p[1] = scratch[3] < p[2] ? 1 : scratch[4];
}
