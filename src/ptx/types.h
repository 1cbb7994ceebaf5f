/* PTX's types, and the IR types that hold them. */
#ifndef PTX_TYPES_H
#define PTX_TYPES_H

#include "ir/type.h"

#include <stddef.h>

typedef enum ptx_type {
    PTX_NO_TYPE,
#define PTX_TYPE(constant, spelling, scalar, lanes, category) PTX_##constant,
#include "ptx/types.def"
#undef PTX_TYPE
    PTX_TYPE_COUNT
} ptx_type;

typedef enum ptx_category {
    PTX_PREDICATE,
    PTX_BITS,
    PTX_UNSIGNED,
    PTX_SIGNED,
    PTX_FLOAT,
    PTX_ALTERNATE,
    PTX_OPAQUE
} ptx_category;

typedef uint64_t ptx_type_set;

#define PTX_ONLY(constant) ((ptx_type_set)1 << PTX_##constant)
#define PTX_BIT_TYPES (PTX_ONLY(B16) | PTX_ONLY(B32) | PTX_ONLY(B64))
#define PTX_UNSIGNED_TYPES (PTX_ONLY(U16) | PTX_ONLY(U32) | PTX_ONLY(U64))
#define PTX_SIGNED_TYPES (PTX_ONLY(S16) | PTX_ONLY(S32) | PTX_ONLY(S64))
#define PTX_INTEGER_TYPES (PTX_UNSIGNED_TYPES | PTX_SIGNED_TYPES)
#define PTX_WORD_TYPES (PTX_ONLY(U32) | PTX_ONLY(S32))
#define PTX_WIDE_INTEGER_TYPES (PTX_WORD_TYPES | PTX_ONLY(U64) | PTX_ONLY(S64))
#define PTX_WIDE_BIT_TYPES (PTX_ONLY(B32) | PTX_ONLY(B64))
#define PTX_ADDRESS_TYPES (PTX_ONLY(U32) | PTX_ONLY(U64))
#define PTX_BYTE_TYPES (PTX_ONLY(B8) | PTX_ONLY(U8) | PTX_ONLY(S8))
#define PTX_FLOAT_TYPES (PTX_ONLY(F32) | PTX_ONLY(F64))
#define PTX_HALF_TYPES (PTX_ONLY(F16) | PTX_ONLY(F16X2) | PTX_ONLY(BF16) | PTX_ONLY(BF16X2))
#define PTX_REGISTER_TYPES (PTX_BIT_TYPES | PTX_INTEGER_TYPES | PTX_FLOAT_TYPES)

static inline bool ptx_type_in(ptx_type type, ptx_type_set set)
{
    return set >> type & 1;
}

/* Looks up a type by its name, without the dot. Returns PTX_NO_TYPE if there is no such type. */
ptx_type ptx_find_type(const char *spelling, size_t length);

const char *ptx_type_name(ptx_type type);
ptx_category ptx_type_category(ptx_type type);

/* A packed type, such as .f16x2, is a vector. */
ir_type ptx_ir_type(ptx_type type);

static inline unsigned ptx_type_bits(ptx_type type)
{
    return ir_type_bits(ptx_ir_type(type));
}

static inline bool ptx_type_is_signed(ptx_type type)
{
    return ptx_type_category(type) == PTX_SIGNED;
}

#endif
