/* tallybn rank-scores */
#include "cli/knowledge_flags.h"

#include <math.h>
#include <string.h>

enum { MAX_SCORES = 64, LABEL_SIZE = 32 };

static tbn_learn_options settings;
static const char *list = TBN_DEFAULT_SCORES;
static uint32_t folds = TBN_DEFAULT_FOLDS;

static void init(void) {
    tbn_learn_options_init(&settings);
}

static tbn_flag flags[] = {
    TBN_FLAG("scores", "LIST", &list,
             "the scores to rank, split by commas; bdeu:10 or bds:10 sets the equivalent sample "
             "size (default: " TBN_DEFAULT_SCORES ")"),
    TBN_FLAG("folds", "K", &folds, "the parts into which the rows are dealt (default: 5)"),
    TBN_NAME_FLAG("search", &settings.search, tbn_search_name,
                  "(default: as for learn; hc is much the quickest)"),
    TBN_FLAG("effort", "X", &settings.effort,
             "tabu, anneal, order: do X times the usual work (default: 1)"),
    TBN_FLAG("seed", "N", &settings.seed, "the seed of everything random (default: 0)"),
    {0}};

static const tbn_flag_group validation_flags = {"Cross-validation", flags, init};

typedef struct candidates {
    tbn_score_options scores[MAX_SCORES];
    char labels[MAX_SCORES][LABEL_SIZE];
    size_t count;
} candidates;

static tbn_status add_score(tbn_cli *cli, const char *text, size_t length, candidates *chosen) {
    if (chosen->count == MAX_SCORES)
        return tbn_cli_usage(cli, "--scores takes at most %d scores", MAX_SCORES);
    while (length > 0 && text[length - 1] == ' ') length--;
    if (length >= LABEL_SIZE)
        return tbn_cli_usage(cli, "in --scores, '%.*s' is too long", (int)length, text);
    char *label = memcpy(chosen->labels[chosen->count], text, length);
    tbn_score_options *score = &chosen->scores[chosen->count++];
    *score = settings.score;
    return tbn_score_options_parse(cli->context, label, score);
}

static tbn_status parse_scores(tbn_cli *cli, candidates *chosen) {
    if (tbn_flag_given(cli, "score"))
        return tbn_cli_usage(cli, "name the scores to rank with --scores, such as bic,bdeu");
    for (const char *rest = list;; rest++) {
        rest += strspn(rest, " ");
        const size_t length = strcspn(rest, ",");
        TBN_TRY(add_score(cli, rest, length, chosen));
        rest += length;
        if (!*rest) return TBN_OK;
    }
}

static tbn_status write_ranking(tbn_cli *cli, const candidates *chosen,
                                const tbn_ranking *ranking) {
    FILE *stream;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    if (stream)
        fprintf(stream, "%-10s %12s %10s %10s %8s\n", "score", "log-loss", "behind", "std error",
                "arcs");
    json_t *lines = json_array();
    for (size_t i = 0; i < ranking->count; i++) {
        const tbn_ranked_score *score = &ranking->scores[i];
        const char *label = chosen->labels[score->index];
        const double behind = score->log_loss - ranking->scores->log_loss;
        if (stream)
            fprintf(stream, "%-10s %12.6f %10.6f %10.6f %8.1f\n", label, score->log_loss,
                    fabs(behind), fabs(score->standard_error), score->arcs);
        tbn_cli_append(&lines,
                       json_pack("{s:s, s:o, s:o, s:o, s:f}", "score", label, "log_loss",
                                 tbn_cli_number(score->log_loss), "behind", tbn_cli_number(behind),
                                 "standard_error", tbn_cli_number(score->standard_error), "arcs",
                                 score->arcs));
    }
    if (stream) fprintf(stream, "\n%u folds, %zu rows\n", ranking->folds, ranking->rows);
    return tbn_cli_report(cli, "{s:o, s:I, s:I}", "ranking", lines, "folds",
                          (json_int_t)ranking->folds, "rows", (json_int_t)ranking->rows);
}

static tbn_status run(tbn_cli *cli) {
    tbn_status status;
    candidates chosen = {0};
    tbn_read_options reading;
    tbn_cli_knowledge known = {0};
    tbn_ranking *ranking = NULL;
    if (folds < 2) return tbn_cli_usage(cli, "--folds must be 2 or more");
    TBN_TRY(tbn_cli_score_options(cli, &settings.score));
    TBN_TRY(parse_scores(cli, &chosen));
    TBN_TRY(tbn_cli_fit_options(cli, &settings.score, &settings.fit));
    TBN_TRY(tbn_learn_options_check(cli->context, &settings));
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    reading.tidy = true;
    TBN_TRY(tbn_cli_open_device(cli));
    TBN_TRY_GOTO(tbn_cli_read_with_knowledge(cli, &reading, &known));
    settings.knowledge = known.knowledge;
    tbn_interrupt_defer();
    TBN_TRY_GOTO(tbn_rank_scores(cli->context, cli->device, cli->table, &settings, chosen.scores,
                                 chosen.count, folds, &ranking));
    tbn_interrupt_resume();
    if (ranking->folds < folds)
        tbn_cli_notice("only %u of the %u folds were tested", ranking->folds, folds);
    status = write_ranking(cli, &chosen, ranking);
done:
    tbn_ranking_destroy(ranking);
    tbn_cli_knowledge_release(&known);
    return status;
}

const tbn_command tbn_rank_scores_command = {
    .name = "rank-scores",
    .summary = "find which score suits a table",
    .usage = "DATA",
    .description =
        "Learns and fits a network under each score, with each fold of the rows held out in turn, "
        "and ranks the scores by log-loss on the held-out rows: nats a row, lower being better. A "
        "score that is behind the best by less than two standard errors does about as well.",
    .examples = "tallybn rank-scores survey.csv\n"
                "tallybn rank-scores survey.csv --scores bdeu:1,bdeu:10,bdeu:100 --folds 10",
    .min_operands = 1,
    .max_operands = 1,
    .groups = {&validation_flags, &tbn_knowledge_flags, &tbn_score_flags, &tbn_estimator_flags,
               &tbn_table_flags, &tbn_device_flags, &tbn_output_flags},
    .run = run,
};
