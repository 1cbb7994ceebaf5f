/* The cmocka fixture of the tests of the public API: a device, a module, and launch.h's steps as assertions. */
#ifndef TESTS_RUNTIME_FIXTURE_H
#define TESTS_RUNTIME_FIXTURE_H

#include "tests/devices/strict/strict.h"
#include "tests/harness/launch.h"

#include <ptx2spv/ptx2spv.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define PTX_HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"

typedef struct fixture {
    ptx2spv_context *context;
    ptx2spv_device *device;
    ptx2spv_program *program;
    ptx2spv_module *module;
    char printed[4096];
    char warned[4096];
} fixture;

/* Setup and teardown. A test finds the fixture in *state. */
int open_vulkan(void **state);
int open_interpreter(void **state);
int open_hip(void **state);
int close_fixture(void **state);

/* With a context and no device. */
int open_context(void **state);

#define ON_HIP(test) cmocka_unit_test_setup_teardown(test, open_hip, close_fixture)
#define ON_VULKAN(test)                                      \
    {                                                        \
#test " on Vulkan", test, open_vulkan, close_fixture \
    }
#define ON_BOTH(test)                                                      \
    ON_VULKAN(test),                                                       \
    {                                                                      \
#test " on the interpreter", test, open_interpreter, close_fixture \
    }

/* Checks the status, and that the error holds `words`. */
void check_status(const fixture *self, ptx2spv_status status, ptx2spv_status expected, const char *words, int line);
#define assert_ok(self, call) check_status(self, call, PTX2SPV_OK, "", __LINE__)
#define assert_fails(self, call, expected, words) check_status(self, call, PTX2SPV_ERROR_##expected, words, __LINE__)

/* Sets the fixture's program and module. */
void load_ptx(fixture *self, const char *ptx);

/* Replaces the module by the vulkan1.2 translation of one of the program's kernels. See load_portable(). */
void reload_portable(fixture *self, const char *kernel_name);

ptx2spv_kernel *kernel_named(const fixture *self, const char *name);
ptx2spv_address zeroed_buffer(const fixture *self, size_t size);
uint32_t word_at(const fixture *self, ptx2spv_address address);

/* NULL unless the test runs on the strict driver. */
strict_controls *find_strict_controls(void);

#define ARGUMENT(variable)            \
    {                                 \
        &(variable), sizeof(variable) \
    }

extern const ptx2spv_shape one_thread;

/* Three kernels:
 *
 *     mix(words, term)   words[thread] = mixed(words[thread], term), so the result shows the order of launches
 *     count(words)       words[block] += block + blocks in the grid, so a block that runs twice or never shows
 *     fails()            traps
 */
extern const char common_ptx[];

static inline uint32_t mixed(uint32_t word, uint32_t term)
{
    return word * 3 + term;
}

/* Launches 'mix' with one thread. */
ptx2spv_status launch_mix(ptx2spv_stream *stream, ptx2spv_kernel *mix, ptx2spv_address word, uint32_t term);

#endif
