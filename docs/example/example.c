/* Which one column best explains another?
 *
 *     example commute.csv late
 */
#include <stdio.h>
#include <stdlib.h>
#include <tallybn/tallybn.h>

/* Scores `child` with each other column as its parent, and with none, all in one batch. */
static tbn_status print_gains(tbn_scorer *scorer, const tbn_table *table, uint32_t child) {
    const uint32_t count = tbn_table_column_count(table);
    uint32_t *parents = calloc(count, sizeof *parents);
    tbn_family *families = calloc(count, sizeof *families);
    double *scores = calloc(count, sizeof *scores);
    tbn_status status = TBN_ERROR_MEMORY;
    if (parents && families && scores) {
        for (uint32_t i = 0; i < count; i++) {
            parents[i] = i;
            families[i] = (tbn_family){child, i == child ? 0 : 1, &parents[i]};
        }
        status = tbn_scorer_score(scorer, families, count, scores);
    }
    for (uint32_t i = 0; status == TBN_OK && i < count; i++)
        if (i != child)
            printf("%-12s %+9.3f\n", tbn_table_column_name(table, i), scores[i] - scores[child]);
    free(parents);
    free(families);
    free(scores);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: example TABLE COLUMN\n", stderr);
        return EXIT_FAILURE;
    }
    tbn_context *context = tbn_context_create(NULL);
    if (!context) return EXIT_FAILURE;
    tbn_table *table = NULL;
    tbn_device *device = NULL;
    tbn_view *view = NULL;
    tbn_scorer *scorer = NULL;
    uint32_t child = 0;
    tbn_score_options options;
    tbn_score_options_init(&options);
    options.name = "bdeu";

    tbn_status status = tbn_table_read(context, argv[1], NULL, &table);
    if (status == TBN_OK) status = tbn_table_find_column(context, table, argv[2], &child);
    if (status == TBN_OK) status = tbn_device_open(context, NULL, &device);
    if (status == TBN_OK) status = tbn_view_create(device, table, NULL, &view);
    if (status == TBN_OK) status = tbn_scorer_create(view, &options, &scorer);
    if (status == TBN_OK) status = print_gains(scorer, table, child);
    if (status != TBN_OK) fprintf(stderr, "example: %s\n", tbn_context_message(context));

    tbn_scorer_destroy(scorer);
    tbn_view_destroy(view);
    tbn_device_close(device);
    tbn_table_destroy(table);
    tbn_context_destroy(context);
    return status == TBN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
