/* A libnvJitLink with no calls at all. NVIDIA's makes only machine code. Numba and cuda.core take this one for too old
 * to use, and link PTX through libcuda instead. */
typedef int nothing;
