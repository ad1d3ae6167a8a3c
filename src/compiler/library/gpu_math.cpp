// Where libclc falls short on GPUs. It reads and writes subnormal floats as zeros, so those go through
// double.

#define LIBCLC(result, name, ...) extern "C" [[gnu::const]] result kiln_libclc_##name(__VA_ARGS__)

LIBCLC(double, ldexp, double, int);

extern "C" float kiln_math_ldexpf(float x, int exponent) {
  return static_cast<float>(kiln_libclc_ldexp(x, exponent));
}
