/* The SPIR-V enumerants that the oldest supported version of SPIRV-Headers lacks. Their names differ from the official
 * ones, so that they do not clash with newer headers. */
#ifndef SPIRV_COMPATIBILITY_H
#define SPIRV_COMPATIBILITY_H

#define SPIRV_MAXIMAL_RECONVERGENCE_EXTENSION "SPV_KHR_maximal_reconvergence"
#define SPIRV_COOPERATIVE_MATRIX_EXTENSION "SPV_KHR_cooperative_matrix"

enum {
    SPIRV_MODE_MAXIMALLY_RECONVERGES = 6023,
    SPIRV_CAPABILITY_COOPERATIVE_MATRIX = 6022,
    SPIRV_OP_TYPE_MATRIX = 4456,
    SPIRV_OP_MATRIX_LOAD = 4457,
    SPIRV_OP_MATRIX_STORE = 4458,
    SPIRV_OP_MATRIX_MULTIPLY_ADD = 4459,
    SPIRV_OP_MATRIX_LENGTH = 4460,
    SPIRV_MATRICES_ALL_SIGNED = 0xf
};

#endif
