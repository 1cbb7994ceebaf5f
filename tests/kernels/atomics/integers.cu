// Every integer atomic, in global and shared memory and through a generic pointer to either. All threads of a block
// give one operand, so neither a cell's last value nor the sum of its old values depends on their order.
// compilers: clang
// skip: O0+driver=llvmpipe it takes seconds to compile so many loops, and no pass changes an atomic
// run: --grid 8 --block 3 inout:{u64 random(480 0 3)} in:{u64 random(8 0 3)} out:u64[480]
// expect: reference
// run: --grid 4 --block 40 inout:{u32 random(480 0 4294967295)} in:{u32 random(8 0 4294967295)} out:u64[240]
// expect: reference

typedef unsigned long long u64;

// FORM(instruction, type, register, the cell's next value).
#define FORMS(FORM)                                               \
    FORM("add.u32", unsigned, "r", old + x)                       \
    FORM("and.b32", unsigned, "r", old &x)                        \
    FORM("or.b32", unsigned, "r", old | x)                        \
    FORM("xor.b32", unsigned, "r", old ^ x)                       \
    FORM("exch.b32", unsigned, "r", x)                            \
    FORM("min.u32", unsigned, "r", old < x ? old : x)             \
    FORM("max.u32", unsigned, "r", old < x ? x : old)             \
    FORM("min.s32", int, "r", old < x ? old : x)                  \
    FORM("max.s32", int, "r", old < x ? x : old)                  \
    FORM("inc.u32", unsigned, "r", old >= x ? 0 : old + 1)        \
    FORM("dec.u32", unsigned, "r", !old || old > x ? x : old - 1) \
    FORM("add.u64", u64, "l", old + x)                            \
    FORM("and.b64", u64, "l", old &x)                             \
    FORM("or.b64", u64, "l", old | x)                             \
    FORM("xor.b64", u64, "l", old ^ x)                            \
    FORM("exch.b64", u64, "l", x)                                 \
    FORM("min.u64", u64, "l", old < x ? old : x)                  \
    FORM("max.u64", u64, "l", old < x ? x : old)                  \
    FORM("min.s64", long long, "l", old < x ? old : x)            \
    FORM("max.s64", long long, "l", old < x ? x : old)

const int forms = 20;
const int cells_of_block = 3 * forms;

#ifndef HOST_REFERENCE
#define UPDATE(space, address, instruction, type, letter)               \
    {                                                                   \
        type old;                                                       \
        asm volatile("atom" space "." instruction " %0, [%1], %2;"      \
                     : "=" letter(old)                                  \
                     : "l"(address), letter((type)operands[blockIdx.x]) \
                     : "memory");                                       \
        atomicAdd(&sums[cell++], (u64)old);                             \
    }
#define IN_GLOBAL(instruction, type, letter, next) UPDATE(".global", cells + cell, instruction, type, letter)
#define IN_SHARED(instruction, type, letter, next) \
    UPDATE(".cta.shared", (u64)(__attribute__((address_space(3))) u64 *)copy + 8 * cell, instruction, type, letter)
#define IN_EITHER(instruction, type, letter, next) UPDATE(".acq_rel.sys", either + cell, instruction, type, letter)

__global__ void integers(u64 *cells, const u64 *operands, u64 *sums)
{
    __shared__ u64 copy[cells_of_block];
    cells += blockIdx.x * cells_of_block;
    sums += blockIdx.x * cells_of_block;
    for (int i = threadIdx.x; i < cells_of_block; i += blockDim.x)
        copy[i] = cells[i];
    __syncthreads();
    u64 *either = blockIdx.x % 2 ? copy : cells;
    int cell = 0;
    FORMS(IN_GLOBAL)
    FORMS(IN_SHARED)
    FORMS(IN_EITHER)
    __syncthreads();
    for (int i = forms + threadIdx.x; i < cells_of_block; i += blockDim.x)
        cells[i] = i < 2 * forms ? copy[i] : either[i];
}
#else
#define UPDATE(instruction, type, letter, next)                \
    for (unsigned thread = 0; thread < blockDim.x; thread++) { \
        type old = *(type *)cells;                             \
        type x = (type)operands[part / 3];                     \
        *(type *)cells = next;                                 \
        *sums += (u64)old;                                     \
    }                                                          \
    cells++, sums++;

static void integers(u64 *cells, const u64 *operands, u64 *sums)
{
    for (unsigned part = 0; part < 3 * gridDim.x; part++) {
        FORMS(UPDATE)
    }
}
REFERENCE(integers)
#endif
