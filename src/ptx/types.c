#include "ptx/types.h"

#include <string.h>

static const struct {
    const char *name;
    size_t length;
    ir_type scalar;
    unsigned lanes;
    ptx_category category;
} types[PTX_TYPE_COUNT] = {
    {"", 0, IR_VOID, 1, PTX_OPAQUE},
#define PTX_TYPE(constant, spelling, scalar, lanes, category) {spelling, sizeof(spelling) - 1, scalar, lanes, category},
#include "ptx/types.def"
#undef PTX_TYPE
};

ptx_type ptx_find_type(const char *spelling, size_t length)
{
    for (ptx_type type = PTX_NO_TYPE + 1; type < PTX_TYPE_COUNT; type++) {
        if (types[type].length == length && types[type].name[0] == spelling[0] &&
            !memcmp(types[type].name, spelling, length))
            return type;
    }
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
