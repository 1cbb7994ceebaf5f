/* Quirks: the faults of drivers and compilers that we work around. quirks.def has one row for each. */
#ifndef TARGET_QUIRKS_H
#define TARGET_QUIRKS_H

#include <stdint.h>

typedef enum quirk {
#define QUIRK(constant, ...) QUIRK_##constant,
#include "target/quirks.def"
#undef QUIRK
    QUIRK_COUNT
} quirk;

typedef uint64_t quirk_set;

#define QUIRK_BIT(which) ((quirk_set)1 << (which))

/* What compiles our output. These combine into sets. */
typedef enum driver_kind {
    DRIVER_RADV = 1 << 0,
    DRIVER_LAVAPIPE = 1 << 1,
    DRIVER_OTHER_MESA = 1 << 2,
    DRIVER_MESA = DRIVER_RADV | DRIVER_LAVAPIPE | DRIVER_OTHER_MESA,
    DRIVER_LLVM = 1 << 3,   /* As the compiler of HIP. */
    DRIVER_UNKNOWN = 1 << 4 /* Any Vulkan driver outside Mesa. */
} driver_kind;

#define VERSION(major, minor) ((uint32_t)(major) << 16 | (minor))
#define ANY_VERSION 0
#define NEVER UINT32_MAX

/* The quirks that any of these drivers has, at a VERSION() or at ANY_VERSION. */
quirk_set quirks_of(unsigned drivers, uint32_t version);

/* Those that PTX2SPV_HIDE_QUIRKS names. A device goes without them, to show that a test needs the cure. */
quirk_set quirks_hidden(void);

#endif
