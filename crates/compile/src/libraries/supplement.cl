// Functions that newer HIP headers call and older device libraries lack. One is linked only where
// the libraries don't define it. Each definition starts a line with API, by which its name is found.

#define API __attribute__((weak))

API ulong __ockl_steadyctr_u64(void) { return __builtin_readsteadycounter(); }
