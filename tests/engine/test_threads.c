/* What docs/limits.md says that threads may share. .ci/run also runs this under ThreadSanitizer. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tallybn/tallybn.h>

#include "base/context.h"
#include "support/rig.h"

enum { THREADS = 3, ROWS = 60000 }; /* enough rows for the reader to start threads of its own */

static struct {
    char path[32];
    tbn_model *model;
    tbn_table *table;
} shared = {.path = "/tmp/tallybn-threads-XXXXXX"};

/* Everything that one thread makes, and a transcript of its results. */
typedef struct worker {
    tbn_context *context;
    tbn_device *device;
    tbn_table *read, *drawn;
    tbn_learned *learned[2];
    tbn_prediction *prediction;
    char *transcript;
    size_t size;
    tbn_status status;
} worker;

static tbn_status use_everything(worker *w, FILE *out) {
    tbn_device_options opening;
    tbn_device_options_init(&opening);
    opening.background = true;
    TBN_TRY(tbn_device_open(w->context, &opening, &w->device));
    TBN_TRY(tbn_table_read(w->context, shared.path, NULL, &w->read));
    const tbn_table *tables[] = {shared.table, w->read};
    for (size_t i = 0; i < 2; i++) {
        TBN_TRY(tbn_learn(w->context, w->device, tables[i], NULL, &w->learned[i]));
        TBN_TRY(tbn_model_write(w->context, w->learned[i]->model, TBN_FORMAT_JSON, out));
    }
    TBN_TRY(tbn_model_write(w->context, shared.model, TBN_FORMAT_BIF, out));
    TBN_TRY(tbn_model_sample(w->context, shared.model, 2, 0, ROWS, &w->drawn));
    TBN_TRY(tbn_table_write(w->context, w->drawn, true, out));
    TBN_TRY(tbn_model_predict(w->context, shared.model, shared.table, 3, NULL, &w->prediction));
    fprintf(out, "%a\n", w->prediction->log_loss);
    return TBN_OK;
}

static void *work(void *data) {
    worker *w = data;
    w->context = tbn_context_create(NULL);
    FILE *out = tbn_text_stream_open(&w->transcript, &w->size);
    w->status = use_everything(w, out);
    if (tbn_text_stream_close(w->context, out) != TBN_OK) w->status = TBN_ERROR_MEMORY;
    return NULL;
}

/* On another thread than the one that made it all, which is allowed. */
static void release(worker *w) {
    free(w->transcript);
    tbn_prediction_destroy(w->prediction);
    for (size_t i = 0; i < 2; i++) tbn_learned_destroy(w->learned[i]);
    tbn_table_destroy(w->drawn);
    tbn_table_destroy(w->read);
    tbn_device_close(w->device);
    tbn_context_destroy(w->context);
}

START_TEST(threads_share_tables_and_models) {
    must(tbn_model_read(rig_context(), TEST_SOURCE_DIR "/docs/example/commute.bif", &shared.model));
    must(tbn_model_sample(rig_context(), shared.model, 1, 0, ROWS, &shared.table));
    FILE *file = fdopen(mkstemp(shared.path), "w");
    must(tbn_table_write(rig_context(), shared.table, true, file));
    ck_assert_int_eq(fclose(file), 0);

    worker workers[THREADS + 1] = {0}, *alone = &workers[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    work(alone);
    unlink(shared.path);
    for (size_t i = 0; i <= THREADS; i++) {
        assert_ok(workers[i].context, workers[i].status);
        ck_assert(strcmp(workers[i].transcript, alone->transcript) == 0);
        release(&workers[i]);
    }
    tbn_table_destroy(shared.table);
    tbn_model_destroy(shared.model);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("threads");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, threads_share_tables_and_models);
    suite_add_tcase(suite, tests);
    return suite;
}
