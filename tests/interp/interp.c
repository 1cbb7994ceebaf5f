/* The interpreter on IR that no PTX gives: lowered code, right and wrong, in lockstep. The kernel tests do the rest. */
#include "interp/interp.h"
#include "ir/parse.h"
#include "ir/verify.h"
#include "support/text.h"

#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    THREADS = 64
};

/* The body follows PROLOGUE, and may store a word for each thread at %out. */
typedef struct example {
    const char *name;
    uint32_t subgroup_size;
    const char *body;
    const char *error;
    uint32_t first, last; /* What the first and the last thread store. */
} example;

#define PROLOGUE                                                                             \
    "parameters 8\n symbol @word shared size 4 align 4\n function @kernel() {\n entry:\n"    \
    "%id = special.thread_id i32 #0\n %base = load.param i64 i32 0\n %wide = zext i64 %id\n" \
    "%offset = mul i64 %wide, 4\n %out = add i64 %base, %offset\n %low = compare.lt pred %id, i32 16\n"

#define LOCK                                                                          \
    "jump -> try\n try:\n %old = compare_swap.shared.relaxed.block i32 @word, 0, 1\n" \
    "%won = compare.eq pred %old, i32 0\n branch %won -> inside, try\n"               \
    "inside:\n store.global %out, i32 7\n store.shared.relaxed.block @word, i32 0\n exit\n"

static const example examples[] = {
    {"a lock among independent threads", 0, LOCK, NULL, 7, 7},
    {"a lock in lockstep", 32, LOCK, "deadlock: this loop never ends"},
    {"lanes are together again after a loop", 64,
     "jump -> loop\n loop:\n %i = phi i32 [entry: 0], [loop: %next]\n %next = add i32 %i, 1\n"
     "%more = compare.lt pred %i, %id\n branch %more -> loop, after\n"
     "after:\n %sum = subgroup_reduce.add i32 %i\n store.global %out, %sum\n exit\n",
     NULL, 2016, 2016},
    {"a ballot sees the active lanes", 32,
     "branch %low -> inside, done\n inside:\n %set = subgroup_ballot i32 pred 1\n store.global %out, %set\n"
     "jump -> done\n done:\n exit\n",
     NULL, 0xffff, 0},
    {"an inactive lane is read", 32,
     "branch %low -> inside, done\n inside:\n %x = subgroup_shuffle.down i32 %id, 1\n store.global %out, %x\n"
     "jump -> done\n done:\n exit\n",
     "read an inactive lane"},
    {"an undefined value is selected away", 32,
     "%x = shl.native i32 1, %id\n %y = select i32 %low, %x, 5\n store.global %out, %y\n exit\n", NULL, 1, 5},
    {"an undefined value is stored", 0, "%x = shl.native i32 1, %id\n store.global %out, %x\n exit\n",
     "SPIR-V leaves undefined"},
    {"a float out of an integer's range", 0,
     "%x = float_to_signed.rz.native i32 f32 0x4f000000\n store.global %out, %x\n exit\n", "SPIR-V leaves undefined"},
    {"the root of a negative number", 0, "%x = fsqrt.rn.native f32 0xbf800000\n store.global %out, %x\n exit\n",
     "SPIR-V leaves undefined"},
    {"the reciprocal root of zero", 0, "%x = frsqrt.rn.native f32 0x0\n store.global %out, %x\n exit\n",
     "SPIR-V leaves undefined"},
    {"a float divisor out of range", 0,
     "%x = fdiv.rn.native f32 0x3f800000, 0x7f000000\n store.global %out, %x\n exit\n", "SPIR-V leaves undefined"},
    {"a native division by zero", 0, "%x = udiv.native i32 1, %id\n exit\n", "division by zero"},
    {"a barrier that some lanes miss", 32,
     "branch %low -> done, inside\n inside:\n barrier.native\n jump -> done\n done:\n exit\n", "only part"},
    {"a barrier after a subgroup's exit", 32,
     "%first = compare.lt pred %id, i32 32\n branch %first -> done, inside\n inside:\n barrier.native\n"
     "jump -> done\n done:\n exit\n",
     "only part"},
};

typedef struct trial {
    const example *example;
    arena *memory;
    source_file file;
    const uint32_t *results;
} trial;

static void run(void *data)
{
    trial *self = data;
    text source = {self->memory};
    text_printf(&source, "%s%s}\n", PROLOGUE, self->example->body);
    self->file = (source_file){"example", text_string(&source), source.bytes.count};
    ir_module *module = ir_parse(self->memory, &self->file);
    ir_verify(module, "parsing");
    interp_memory *global = interp_memory_create(self->memory);
    uint64_t out = interp_allocate(global, THREADS * sizeof(uint32_t));
    self->results = interp_host_bytes(global, out, THREADS * sizeof(uint32_t));
    interp_run(
        global,
        &(interp_launch){
            module, {1, 1, 1}, {THREADS, 1, 1}, .parameters = &out, .subgroup_size = self->example->subgroup_size});
}

static void test_example(void **state)
{
    ptx2spv_context *context = ptx2spv_context_create();
    trial self = {*state, context->arena};
    ptx2spv_status status = context_try(context, run, &self);
    const char *error = ptx2spv_context_error(context);
    if (self.example->error) {
        if (status != PTX2SPV_ERROR_KERNEL || !strstr(error, self.example->error))
            fail_msg("expected \"%s\", found \"%s\"", self.example->error, error);
    } else {
        assert_string_equal(error, "");
        assert_int_equal(self.results[0], self.example->first);
        assert_int_equal(self.results[THREADS - 1], self.example->last);
    }
    ptx2spv_context_destroy(context);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(examples)];
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        tests[i] = (struct CMUnitTest){examples[i].name, test_example, .initial_state = (void *)&examples[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
