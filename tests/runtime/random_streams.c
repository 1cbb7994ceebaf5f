/* Random work on a few words, in streams of every kind, against a model on the host. Each use of a word is ordered
 * after the one before in just one of the ways that the API promises. An argument gives the number of seeds. */
#include "fixture.h"

#include <stdlib.h>

enum {
    STREAMS = 7, /* The device's own, then blocking ones at odd indices and non-blocking ones at even. */
    WORDS = 10,  /* Those at odd indices are pinned. */
    STEPS = 400,
    NO_STREAM = -1,
    WIDE_WORDS = 128 /* More than push constants hold. */
};

static const char ptx[] = PTX_HEADER
    ".entry mix(.param .u64 word, .param .u32 term) { .reg .u64 %a; .reg .u32 %v, %t;\n"
    "  ld.param.u64 %a, [word]; ld.param.u32 %t, [term]; ld.global.u32 %v, [%a]; mad.lo.u32 %v, %v, 3, %t;\n"
    "  st.global.u32 [%a], %v; }\n"
    ".entry wide(.param .u64 word, .param .align 4 .b8 terms[512]) { .reg .u64 %a; .reg .u32 %v, %t;\n"
    "  ld.param.u64 %a, [word]; ld.param.u32 %t, [terms + 508]; ld.global.u32 %v, [%a]; mad.lo.u32 %v, %v, 3, %t;\n"
    "  st.global.u32 [%a], %v; }\n";

static const ptx2spv_region one_word = {sizeof(uint32_t)};
static unsigned seed_count = 2;

typedef struct word {
    ptx2spv_address address;
    uint32_t *host;
    uint32_t expected;
    int user;             /* The stream that used it last, unless that is destroyed. */
    ptx2spv_event *event; /* With no `user`, this follows the last use. */
} word;

typedef struct model {
    fixture *self;
    uint64_t random;
    ptx2spv_stream *streams[STREAMS];
    word words[WORDS];
} model;

static uint32_t below(model *state, uint32_t limit)
{
    state->random = state->random * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(state->random >> 33) % limit;
}

static void create_stream(model *state, int which)
{
    assert_ok(state->self, (which % 2 ? ptx2spv_stream_create : ptx2spv_stream_create_non_blocking)(
                               state->self->device, &state->streams[which]));
}

static void hand_to_event(model *state, word *used)
{
    if (used->user != NO_STREAM)
        assert_ok(state->self, (below(state, 2) ? ptx2spv_event_record
                                                : ptx2spv_event_mark)(used->event, state->streams[used->user]));
    used->user = NO_STREAM;
}

static bool are_ordered(int first, int second)
{
    return first == second || (first == 0 && second % 2 == 1) || (second == 0 && first % 2 == 1);
}

static word *take(model *state, int stream)
{
    word *taken = &state->words[below(state, WORDS)];
    if (!are_ordered(taken->user, stream)) {
        hand_to_event(state, taken);
        assert_ok(state->self, below(state, 16) ? ptx2spv_stream_follow(state->streams[stream], taken->event)
                                                : ptx2spv_event_wait(taken->event));
    }
    taken->user = stream;
    return taken;
}

static void replace_stream(model *state, int which)
{
    for (word *each = state->words; each < state->words + WORDS; each++) {
        if (each->user == which)
            hand_to_event(state, each);
    }
    ptx2spv_stream_destroy(state->streams[which]);
    create_stream(state, which);
}

static void mix_on_host(void *host, ptx2spv_failure failure)
{
    *(uint32_t *)host = mixed(*(uint32_t *)host, 1 + failure);
}

static void use_a_word(model *state, int which)
{
    fixture *self = state->self;
    ptx2spv_stream *stream = state->streams[which];
    word *used = take(state, which);
    uint32_t terms[WIDE_WORDS] = {[WIDE_WORDS - 1] = below(state, UINT32_MAX)};
    uint32_t term = terms[WIDE_WORDS - 1];
    uint32_t choice = below(state, 20);
    if (choice == 0) {
        assert_ok(self, ptx2spv_stream_fill(stream, used->address, term, sizeof term, &one_word));
        used->expected = term;
    } else if (choice == 1) {
        assert_ok(self, ptx2spv_stream_copy_to_device(stream, used->address, &term, &one_word));
        used->expected = term;
    } else if (choice < 4) {
        assert_ok(self, ptx2spv_stream_copy_to_host(stream, &term, used->address, &one_word));
        assert_int_equal(term, used->expected);
    } else if (choice < 7) {
        const word *from = take(state, which);
        if (from != used)
            assert_ok(self, ptx2spv_stream_copy_on_device(stream, used->address, from->address, &one_word));
        used->expected = from->expected;
    } else if (choice < 11 && used->host) {
        assert_ok(self, ptx2spv_stream_call(stream, mix_on_host, used->host));
        used->expected = mixed(used->expected, 1);
    } else if (choice < 14) {
        assert_ok(self, ptx2spv_stream_launch(stream, kernel_named(self, "wide"), &one_thread,
                                              (ptx2spv_argument[]){ARGUMENT(used->address), ARGUMENT(terms)}, 2));
        used->expected = mixed(used->expected, term);
    } else {
        assert_ok(self, launch_mix(stream, kernel_named(self, "mix"), used->address, term));
        used->expected = mixed(used->expected, term);
    }
    if (!below(state, 8))
        hand_to_event(state, used);
}

static void create_word(fixture *self, word *made, bool is_pinned)
{
    *made = (word){.user = NO_STREAM};
    if (is_pinned)
        assert_ok(self, ptx2spv_allocate_host(self->device, sizeof(uint32_t), (void **)&made->host, &made->address));
    else
        assert_ok(self, ptx2spv_allocate(self->device, sizeof(uint32_t), &made->address));
    assert_ok(self, ptx2spv_fill(self->device, made->address, 0, sizeof(uint32_t)));
    assert_ok(self, ptx2spv_event_create(self->device, &made->event));
    assert_ok(self, ptx2spv_wait(self->device));
}

static void run_seed(fixture *self, unsigned seed)
{
    model state = {self, seed, {ptx2spv_device_stream(self->device)}};
    for (int i = 1; i < STREAMS; i++)
        create_stream(&state, i);
    for (int i = 0; i < WORDS; i++)
        create_word(self, &state.words[i], i % 2);
    for (unsigned step = 0; step < STEPS; step++) {
        int which = (int)below(&state, STREAMS);
        if (which && !below(&state, 20))
            replace_stream(&state, which);
        for (uint32_t uses = 1 + below(&state, 2); uses; uses--)
            use_a_word(&state, which);
    }
    assert_ok(self, ptx2spv_wait(self->device));
    for (const word *each = state.words; each < state.words + WORDS; each++) {
        assert_int_equal(word_at(self, each->address), each->expected);
        ptx2spv_event_destroy(each->event);
    }
    for (int i = 1; i < STREAMS; i++)
        ptx2spv_stream_destroy(state.streams[i]);
}

static void each_word_ends_as_the_model_says(void **state)
{
    load_ptx(*state, ptx);
    for (unsigned seed = 0; seed < seed_count; seed++)
        run_seed(*state, seed);
}

int main(int count, char **arguments)
{
    if (count > 1)
        seed_count = (unsigned)strtoul(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {ON_VULKAN(each_word_ends_as_the_model_says)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
