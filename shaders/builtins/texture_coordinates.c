/* The steps before sampling that are the same for textures in images and in memory: projecting a direction onto a cube
 * map's face, and computing the level of detail. The PTX lifter inserts the calls to these. */
#include "texels.h"

typedef struct face_point {
    float x;
    float y;
    uint32_t layer;
} face_point;

face_point project_on_cube(texture source, float x, float y, float z, uint32_t cube)
{
    uint32_t face = face_toward((direction){x, y, z});
    direction local = into_face(face, (direction){x, y, z});
    float scale = 0.5F * hardware_reciprocal(local.z);
    uint32_t last = source->size[2] / TEXTURE_CUBE_FACES - 1;
    cube = cube < last ? cube : last;
    return (face_point){local.x * scale + 0.5F, local.y * scale + 0.5F, cube * TEXTURE_CUBE_FACES + face};
}

float limit_level(texture source, float level)
{
    return clamp_float(level + source->level_bias, source->min_level, source->max_level);
}

static INLINE float squared_texels(texture source, direction step)
{
    float x = step.x * source->scale[0] * (float)source->size[0];
    float y = step.y * source->scale[1] * (float)source->size[1];
    float z = step.z * source->scale[2] * (float)source->size[2];
    return x * x + y * y + z * z;
}

static INLINE float level_of_steps(texture source, direction a, direction b)
{
    return 0.5F * __nvvm_lg2_approx_ftz_f(__builtin_fmaxf(squared_texels(source, a), squared_texels(source, b)));
}

float level_of_gradients(texture source, float ax, float ay, float az, float bx, float by, float bz)
{
    return level_of_steps(source, (direction){ax, ay, az}, (direction){bx, by, bz});
}

/* The derivative of project_on_cube(). */
static INLINE direction step_on_face(direction toward, direction step)
{
    uint32_t face = face_toward(toward);
    direction local = into_face(face, toward);
    step = into_face(face, step);
    float inverse = hardware_reciprocal(local.z);
    return (direction){0.5F * inverse * (step.x - local.x * inverse * step.z),
                       0.5F * inverse * (step.y - local.y * inverse * step.z)};
}

float level_on_cube(texture source, float ax, float ay, float az, float bx, float by, float bz, float x, float y,
                    float z)
{
    direction toward = {x, y, z};
    return level_of_steps(source, step_on_face(toward, (direction){ax, ay, az}),
                          step_on_face(toward, (direction){bx, by, bz}));
}
