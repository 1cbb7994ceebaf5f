/* A texture on the host, sampled in doubles by the formulas of the CUDA Programming Guide, "Texture Fetching". */
#ifndef TESTS_TEXTURES_HOST_SAMPLER_H
#define TESTS_TEXTURES_HOST_SAMPLER_H

#include <ptx2spv/textures.h>
#include <stdbool.h>

enum {
    HOST_MAX_LEVELS = 4
};

typedef struct host_texture {
    ptx2spv_image_description image;
    ptx2spv_texture_description texture;
    unsigned axes; /* 2 for a cube. */
    uint8_t *levels[HOST_MAX_LEVELS];
} host_texture;

typedef enum lookup_form {
    BASE,
    LEVEL,
    GRADIENT,
    GATHER,
    FETCH,
    FORM_COUNT
} lookup_form;

/* As the kernels read it. A fetch takes `whole` and `whole_level`. */
typedef struct lookup {
    float at[3];
    uint32_t layer;
    float steps[2][3];
    float level;
    int32_t whole_level;
    int32_t whole[3];
    int32_t offsets[3];
} lookup;

typedef struct expectation {
    double channels[4];
    bool is_defined[4];
    double tolerance;
    bool is_on_edge; /* Within the filter's precision of a jump. */
} expectation;

/* A level's texels on each axis. The last counts slices or layers. */
void host_level_size(const host_texture *source, unsigned level, size_t size[3]);
bool host_gives_floats(const host_texture *source);
expectation host_look_up(const host_texture *source, lookup_form form, unsigned channel, const lookup *asked);

#endif
