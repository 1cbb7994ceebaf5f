/* Reflection survives its JSON form, and JSON that would lead a launch out of bounds is refused. */
#include "abi/reflection.h"
#include "tests/runtime/fixture.h"

#include <jansson.h>

typedef struct trip {
    ptx2spv_context *context;
    text json;
    text written;
} trip;

static void read_and_write(void *data)
{
    trip *job = data;
    reflection_write_json(reflection_read_json(job->context->arena, text_string(&job->json)), "any", "main",
                          &job->written);
}

/* Single quotes stand for double ones. */
static ptx2spv_status take_trip(trip *job, const char *json)
{
    job->context = ptx2spv_context_create();
    job->json = job->written = (text){.memory = job->context->arena};
    for (const char *at = json; *at; at++)
        text_append(&job->json, *at == '\'' ? "\"" : at, 1);
    return context_try(job->context, read_and_write, job);
}

static void every_key_comes_back(void **state)
{
    (void)state;
    static const char json[] =
        "{'format': 1, 'name': 'a\\'b', 'entry_point': 'main', 'target': 'any',"
        " 'parameters': [{'name': 'n', 'type': 'u32', 'offset': 4, 'size': 4, 'alignment': 4}],"
        " 'parameter_bytes': 8, 'push_constant_bytes': 36, 'hidden': {'variables': 8, 'services': 16, 'grid_size': 24},"
        " 'specialization_constants': {'dynamic_shared_bytes': 3, 'fuses_fma64': 5},"
        " 'block': [4, 2, 1], 'required_block': [4, 2, 1], 'max_threads': 8, 'subgroup_size': 32,"
        " 'workgroup': [4, 2, 1],"
        " 'static_shared_bytes': 64, 'local_bytes': 12, 'services': ['heap'],"
        " 'features': ['shaderInt64', 'shaderBufferFloat32AtomicAdd', 'shaderSharedFloat32AtomicAdd'],"
        " 'extensions': ['VK_EXT_shader_atomic_float'],"
        " 'variables': {'size': 24, 'alignment': 8, 'list': [{'name': 'v', 'offset': 8, 'size': 16, 'initial': "
        "'00ff1a',"
        " 'relocations': [{'offset': 8, 'target': -4, 'size': 8, 'shift': 0}]}]}}";
    trip job;
    assert_int_equal(take_trip(&job, json), PTX2SPV_OK);
    json_t *before = json_loads(text_string(&job.json), 0, NULL);
    json_t *after = json_loads(text_string(&job.written), 0, NULL);
    if (!json_equal(before, after))
        fail_msg("it came back as %s", text_string(&job.written));
    json_decref(before);
    json_decref(after);
    ptx2spv_context_destroy(job.context);
}

static void wrong_json_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "not JSON"},
        {"[]", "\"format\" must be"},
        {"{'format': 2}", "has format 2"},
        {"{'format': 1, 'parameters': 3}", "\"parameters\" must be an array"},
        {"{'format': 1, 'parameters': [{'offset': -1, 'size': 4}]}", "\"offset\" must be"},
        {"{'format': 1, 'parameters': [{'offset': 32760, 'size': 8}]}", "\"size\" must be"},
        {"{'format': 1, 'parameters': [{'offset': 0, 'size': 8}], 'parameter_bytes': 4}", "\"parameter_bytes\""},
        {"{'format': 1, 'hidden': {'services': 8}, 'push_constant_bytes': 12}", "\"push_constant_bytes\""},
        {"{'format': 1, 'hidden': {'textures': 0}}", "\"textures\", which this version does not know"},
        {"{'format': 1, 'hidden': {'variables': 0}}", "\"variables\" must be present"},
        {"{'format': 1, 'features': ['warpDrive']}", "\"warpDrive\""},
        {"{'format': 1, 'block': [1, 2]}", "three numbers"},
        {"{'format': 1, 'specialization_constants': {'block_x': 7}}", "\"block_x\" must be"},
        {"{'format': 1, 'variables': {'size': 4, 'list': [{'offset': 2, 'size': 4}]}}", "\"size\" must be"},
        {"{'format': 1, 'variables': {'size': 1, 'list': [{'offset': 0, 'size': 1, 'initial': '0000'}]}}",
         "\"initial\""},
        {"{'format': 1, 'variables': {'size': 8, 'list': [{'offset': 0, 'size': 8,"
         " 'relocations': [{'offset': 4, 'target': 0, 'size': 8, 'shift': 0}]}]}}",
         "\"offset\" must be"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        trip job;
        if (!take_trip(&job, cases[i][0]) || !strstr(ptx2spv_context_error(job.context), cases[i][1]))
            fail_msg("%s gave: %s", cases[i][0], ptx2spv_context_error(job.context));
        ptx2spv_context_destroy(job.context);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_key_comes_back), cmocka_unit_test(wrong_json_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
