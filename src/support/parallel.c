/* Worker threads take jobs in order, and store each one's result and messages in a ring of slots. The calling thread
 * empties the ring in the same order, so the output does not depend on timing. */
#include "support/parallel.h"

#include "support/bits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_THREADS = 256,
    SLOTS_PER_THREAD = 4 /* Limits how far the workers run ahead of delivery, and so the memory that results hold. */
};

typedef struct held_message {
    struct held_message *next;
    ptx2spv_message_kind kind;
    size_t size;
    char text[];
} held_message;

typedef struct slot {
    bool is_done;
    ptx2spv_status status;
    void *result;
    held_message *messages;
    held_message **last_message;
    bool lost_a_message;
    char error[MESSAGE_CAPACITY];
} slot;

typedef struct pool {
    ptx2spv_context *context;
    const parallel_jobs *jobs;
    slot *slots; /* Job n uses slot n % slot_count. */
    size_t slot_count;
    os_mutex lock;
    os_condition changed;
    size_t started;
    size_t delivered;
    size_t end; /* No job with this number or a higher one may start. */
    ptx2spv_status first_failure;
    char first_error[MESSAGE_CAPACITY];
} pool;

static void hold_message(void *user, ptx2spv_message_kind kind, const char *text, size_t size)
{
    slot *own = user;
    held_message *message = malloc(sizeof *message + size + 1);
    own->lost_a_message |= !message;
    if (!message)
        return;
    *message = (held_message){NULL, kind, size};
    memcpy(message->text, text, size + 1);
    *own->last_message = message;
    own->last_message = &message->next;
}

static void do_job(const pool *all, size_t job, slot *own)
{
    own->result = own->messages = NULL;
    own->last_message = &own->messages;
    context_thread *thread = context_this_thread(all->context);
    own->lost_a_message = !thread;
    if (thread) {
        thread->handler = hold_message;
        thread->handler_user = own;
        own->status = all->jobs->work(all->jobs->data, job, &own->result);
        thread->handler = NULL;
    }
    if (own->lost_a_message)
        own->status = context_error(all->context, PTX2SPV_ERROR_OUT_OF_MEMORY, NO_LOCATION, "out of memory");
    snprintf(own->error, sizeof own->error, "%s", own->status ? ptx2spv_context_error(all->context) : "");
}

static void *work(void *data)
{
    pool *all = data;
    os_lock(&all->lock);
    while (all->started < all->end) {
        if (all->started == all->delivered + all->slot_count) {
            os_wait(&all->changed, &all->lock);
            continue;
        }
        size_t job = all->started++;
        slot *own = &all->slots[job % all->slot_count];
        os_unlock(&all->lock);
        do_job(all, job, own);
        os_lock(&all->lock);
        own->is_done = true;
        os_wake_all(&all->changed);
    }
    os_unlock(&all->lock);
    return NULL;
}

/* Delivers a finished job if it `is_wanted`, and frees it. Returns whether later jobs are still wanted. */
static bool finish_job(pool *all, size_t job, slot *own, bool is_wanted)
{
    for (held_message *message; (message = own->messages); free(message)) {
        own->messages = message->next;
        if (is_wanted)
            context_send(all->context, message->kind, message->text, message->size);
    }
    if (is_wanted && own->status) {
        context_restore_error(all->context, own->status, own->error);
        if (!all->first_failure) {
            all->first_failure = own->status;
            memcpy(all->first_error, own->error, sizeof own->error);
        }
    }
    is_wanted = is_wanted && all->jobs->deliver(all->jobs->data, job, own->status, own->result);
    if (all->jobs->release)
        all->jobs->release(own->result);
    return is_wanted;
}

static void deliver_in_order(pool *all)
{
    bool is_wanted = true;
    os_lock(&all->lock);
    while (all->delivered < all->end) {
        slot *own = &all->slots[all->delivered % all->slot_count];
        while (!own->is_done)
            os_wait(&all->changed, &all->lock);
        os_unlock(&all->lock);
        is_wanted = finish_job(all, all->delivered, own, is_wanted);
        os_lock(&all->lock);
        own->is_done = false;
        all->delivered++;
        if (!is_wanted)
            all->end = all->started;
        os_wake_all(&all->changed);
    }
    os_unlock(&all->lock);
}

/* Returns false, having run no job, if no thread could be started. */
static bool run_on_threads(pool *all, unsigned wanted)
{
    all->slot_count = (size_t)wanted * SLOTS_PER_THREAD;
    all->slots = calloc(all->slot_count, sizeof *all->slots);
    os_create_mutex(&all->lock);
    os_create_condition(&all->changed);
    os_thread threads[MAX_THREADS];
    unsigned count = 0;
    while (all->slots && count < wanted && os_start_thread(&threads[count], work, all))
        count++;
    if (count)
        deliver_in_order(all);
    for (unsigned i = 0; i < count; i++)
        os_join_thread(threads[i]);
    os_destroy_condition(&all->changed);
    os_destroy_mutex(&all->lock);
    free(all->slots);
    return count;
}

static void run_here(pool *all)
{
    slot only = {0};
    bool is_wanted = true;
    for (size_t job = 0; job < all->jobs->count && is_wanted; job++) {
        do_job(all, job, &only);
        is_wanted = finish_job(all, job, &only, true);
    }
}

ptx2spv_status parallel_run(ptx2spv_context *context, const parallel_jobs *jobs)
{
    pool all = {context, jobs, .end = jobs->count};
    uint64_t threads = min_u64(jobs->threads ? jobs->threads : os_processor_count(), min_u64(jobs->count, MAX_THREADS));
    if (threads < 2 || !run_on_threads(&all, (unsigned)threads))
        run_here(&all);
    return all.first_failure ? context_restore_error(context, all.first_failure, all.first_error) : PTX2SPV_OK;
}
