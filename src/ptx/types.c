/* Lookups in the table of types.def. */
#include "ptx/types.h"

#include <string.h>

static const struct {
    const char *name;
    ir_type scalar;
    unsigned lanes;
    ptx_category category;
} types[PTX_TYPE_COUNT] = {
    {"", IR_VOID, 1, PTX_OPAQUE},
#define PTX_TYPE(constant, spelling, scalar, lanes, category) {spelling, scalar, lanes, category},
#include "ptx/types.def"
#undef PTX_TYPE
};

ptx_type ptx_find_type(const char *spelling, size_t length)
{
    /* Expanding the table into a chain of tests lets the compiler make each one a comparison with constants. */
#define PTX_TYPE(constant, text, scalar, lanes, category)                        \
    if (length == sizeof(text) - 1 && !memcmp(text, spelling, sizeof(text) - 1)) \
        return PTX_##constant;
#include "ptx/types.def"
#undef PTX_TYPE
    return PTX_NO_TYPE;
}

const char *ptx_type_name(ptx_type type)
{
    return types[type].name;
}

ptx_category ptx_type_category(ptx_type type)
{
    return types[type].category;
}

ir_type ptx_ir_type(ptx_type type)
{
    return ir_vector_type(types[type].scalar, types[type].lanes);
}
