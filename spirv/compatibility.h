/* The enumerants that are newer than the oldest supported SPIRV-Headers. Their names differ from the headers', so that
 * this compiles with newer ones too. */
#ifndef SPIRV_COMPATIBILITY_H
#define SPIRV_COMPATIBILITY_H

#define SPIRV_MAXIMAL_RECONVERGENCE_EXTENSION "SPV_KHR_maximal_reconvergence"

enum {
    SPIRV_MODE_MAXIMALLY_RECONVERGES = 6023
};

#endif
