/* The instructions that are not translated, each with its reason. A rule of another family takes precedence. */
#include "ptx/lift.h"

#define NEWER_THAN_SM_89 "it needs hardware newer than sm_89; compile with -arch=sm_89 or lower"
#define NO_MATRICES "matrix instructions are not supported yet"

const lift_rule lift_refused_rules[] = {
    {"mma", .refusal = NO_MATRICES},
    {"wmma", .refusal = NO_MATRICES},
    {"ldmatrix", .refusal = NO_MATRICES},
    {"stmatrix", .refusal = NO_MATRICES},
    {"movmatrix", .refusal = NO_MATRICES},
    {"cp", .refusal = "asynchronous copies are not supported yet"},
    {"wgmma", .refusal = NEWER_THAN_SM_89},
    {"tcgen05", .refusal = NEWER_THAN_SM_89},
    {"tensormap", .refusal = NEWER_THAN_SM_89},
    {"multimem", .refusal = NEWER_THAN_SM_89},
    {"mapa", .refusal = NEWER_THAN_SM_89},
    {"getctarank", .refusal = NEWER_THAN_SM_89},
    {"clusterlaunchcontrol", .refusal = NEWER_THAN_SM_89},
    {"setmaxnreg", .refusal = NEWER_THAN_SM_89},
    {0},
};
