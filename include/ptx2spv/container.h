/* Finding the PTX in a container: a fatbin, or an ELF object, archive, shared library or executable. */
#ifndef PTX2SPV_CONTAINER_H
#define PTX2SPV_CONTAINER_H

#include <ptx2spv/compiler.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ptx2spv_container ptx2spv_container;

/* Returns 1 if the bytes start like one of those files, and 0 for anything else, such as PTX text. */
PTX2SPV_API int ptx2spv_is_container(const void *bytes, size_t size);

/* Returns the size that a fatbin's header states, or 0 if this is not a fatbin. It is safe to call on a C string of any
 * length. */
PTX2SPV_API size_t ptx2spv_fatbin_size(const void *image);

/* The bytes are not copied, and must outlast the container. `name` appears in messages alone. */
PTX2SPV_API ptx2spv_status ptx2spv_container_read(ptx2spv_context *context, const char *name, const void *bytes,
                                                  size_t size, ptx2spv_container **container);

/* The same, but `architecture`, such as 75, takes the place of 89 in the choice that ptx2spv_program_add_unit() makes.
 */
PTX2SPV_API ptx2spv_status ptx2spv_container_read_for(ptx2spv_context *context, const char *name, const void *bytes,
                                                      size_t size, uint32_t architecture,
                                                      ptx2spv_container **container);

PTX2SPV_API void ptx2spv_container_destroy(ptx2spv_container *container);

/* A unit is the device code of one source file, or of all those that were compiled with -rdc. Units may define the same
 * names, so each needs a program of its own. A host program with no kernels may have none. */
PTX2SPV_API size_t ptx2spv_container_unit_count(const ptx2spv_container *container);

/* Adds a unit's PTX to the program. Where there is PTX for several architectures, it takes the newest up to sm_89, or
 * else the oldest after that. A unit that has only machine code is PTX2SPV_ERROR_UNSUPPORTED, and leaves the program as
 * it was. */
PTX2SPV_API ptx2spv_status ptx2spv_program_add_unit(ptx2spv_program *program, const ptx2spv_container *container,
                                                    size_t unit);

typedef enum ptx2spv_container_need {
    PTX2SPV_NEED_LIBRARY = 0, /* A shared library, such as "libcudart.so.13". */
    PTX2SPV_NEED_SYMBOL = 1   /* A name that the file uses and does not define. */
} ptx2spv_container_need;

/* Lists what the file imports. Each kind is numbered from 0, and an index past the last gives NULL. */
PTX2SPV_API const char *ptx2spv_container_needs(const ptx2spv_container *container, ptx2spv_container_need kind,
                                                size_t index);

/* Returns 1 for an executable or shared library that registers its kernels with a statically linked cudart. */
PTX2SPV_API int ptx2spv_container_has_static_runtime(const ptx2spv_container *container);

#ifdef __cplusplus
}
#endif

#endif
