#include "score/scorer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/elementary.h"
#include "score/evaluate.h"

#define LARGEST_SETTING 1e9
/* lnG(a + n) is off by about a / 2^58, and every cell of a table may be off the same way. */
#define LARGEST_PSEUDO_COUNT 1e6

void tbn_score_options_init(tbn_score_options *options) {
    *options = (tbn_score_options){.size = sizeof *options,
                                   .name = "bic",
                                   .ess = 1,
                                   .penalty = -1,
                                   .gamma = 0.5,
                                   .confidence = 0.999,
                                   .pseudo_count = 1,
                                   .cache_bytes = (size_t)128 << 20};
}

static tbn_status unknown_score(tbn_context *context, const char *name) {
    tbn_set_message(context, "there is no score \"%s\"; the scores are", name ? name : "");
    for (size_t i = 0; tbn_score_name(i); i++)
        tbn_set_message(context, "%s %s", tbn_context_message(context), tbn_score_name(i));
    return TBN_ERROR_ARGUMENT;
}

tbn_status tbn_score_options_check(tbn_context *context, const tbn_score_options *options) {
    TBN_TRY(
        tbn_check_options_size(context, options->size, sizeof *options, "tbn_score_options_init"));
    const tbn_formula *formula = tbn_formula_find(options->name);
    if (!formula) return unknown_score(context, options->name);
    const struct {
        const char *name;
        double value;
        bool valid;
        const char *range;
    } settings[] = {{"ess", options->ess, options->ess > 0, "above 0 and at most 1e9"},
                    {"penalty", options->penalty, true, "at most 1e9"},
                    {"gamma", options->gamma, options->gamma >= 0, "from 0 to 1e9"},
                    {"confidence", options->confidence,
                     options->confidence > 0 && options->confidence < 1, "between 0 and 1"},
                    {"pseudo-count", options->pseudo_count,
                     options->pseudo_count > 0 && options->pseudo_count <= LARGEST_PSEUDO_COUNT,
                     "above 0 and at most 1e6"}};
    for (size_t i = 0; i < TBN_COUNT_OF(settings); i++)
        if (!(settings[i].valid && settings[i].value <= LARGEST_SETTING))
            return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "%s must be %s, not %g", settings[i].name,
                            settings[i].range, settings[i].value);
    if (options->prior && !(formula->traits & TBN_SCORE_TAKES_PRIOR))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "only the score bd takes a prior, not %s",
                        formula->name);
    return TBN_OK;
}

static tbn_status describe_columns(tbn_scorer *scorer) {
    tbn_map arities = {0};
    tbn_status status = TBN_OK;
    for (uint32_t c = 0; status == TBN_OK && c < scorer->view->column_count; c++) {
        const uint32_t states = scorer->view->facts[c].states;
        tbn_scored_column *column = &scorer->columns[c];
        column->as_parent = tbn_digest_of(states, TBN_ROLE_MEMBER);
        column->as_child = tbn_digest_of(states, TBN_ROLE_CHILD);
        column->child_mark = tbn_digest_of(c, TBN_ROLE_CHILD);
        column->arity = TBN_MIN(tbn_map_find(&arities, column->as_parent), arities.count);
        if (column->arity == arities.count)
            status = tbn_map_add(scorer->context, &arities, column->as_parent);
    }
    scorer->arity_count = arities.count;
    tbn_map_clear(&arities);
    return status;
}

static tbn_status keep_baselines(void *data, const tbn_scored_run *run) {
    tbn_scorer *scorer = data;
    for (size_t i = 0; i < run->count; i++)
        scorer->columns[run->first + i].baseline = run->values[i];
    return TBN_OK;
}

static tbn_status set_up(tbn_scorer *scorer) {
    const tbn_view *view = scorer->view;
    scorer->formula = tbn_formula_find(scorer->options.name);
    scorer->options.name = scorer->formula->name;
    if (scorer->options.penalty < 0)
        scorer->options.penalty = tbn_log(fmax(tbn_view_weight(view), 1)) / 2;
    const bool is_statistic = tbn_scorer_has(scorer, TBN_SCORE_IS_STATISTIC);
    scorer->sum_unit = (uint64_t)1 << (TBN_VALUE_BITS - view->functions.scale + is_statistic);
    scorer->cache.limit = tbn_cache_limit(scorer->options.cache_bytes);
    TBN_TRY(TBN_ALLOCATE(scorer->context, scorer->columns, view->column_count));
    TBN_TRY(TBN_ALLOCATE(scorer->context, scorer->parent_states, view->column_count));
    TBN_TRY(describe_columns(scorer));
    return is_statistic ? tbn_lattice_score(scorer, 1, (tbn_window){0}, keep_baselines, scorer)
                        : TBN_OK;
}

tbn_status tbn_scorer_create(tbn_view *view, const tbn_score_options *options,
                             tbn_scorer **scorer) {
    *scorer = NULL;
    if (options) TBN_TRY(tbn_score_options_check(view->context, options));
    TBN_TRY(tbn_view_require_most_rows(view));
    TBN_TRY(TBN_ALLOCATE(view->context, *scorer, 1));
    **scorer = (tbn_scorer){.view = view, .context = view->context};
    tbn_score_options_init(&(*scorer)->options);
    if (options) (*scorer)->options = *options;
    const tbn_status status = set_up(*scorer);
    if (status == TBN_OK) return TBN_OK;
    tbn_scorer_destroy(*scorer);
    *scorer = NULL;
    return status;
}

void tbn_scorer_destroy(tbn_scorer *scorer) {
    if (!scorer) return;
    tbn_map_clear(&scorer->forms);
    tbn_map_clear(&scorer->cache.keys);
    free(scorer->cache.values);
    tbn_cache_entries_free(&scorer->cache.unfiled);
    free(scorer->recipes);
    free(scorer->columns);
    free(scorer->parent_states);
    free(scorer);
}

static tbn_digest cache_key(const tbn_scorer *scorer, const tbn_family *family) {
    return tbn_family_digest(scorer->view, family) + scorer->columns[family->child].child_mark;
}

/* The families of a list that the cache lacks. */
typedef struct misses {
    tbn_cache_entries entries;
    tbn_family *families; /* these two are NULL as long as every family so far is missing */
    uint32_t *indices;
} misses;

static tbn_status find_misses(tbn_scorer *scorer, const tbn_family *families, size_t count,
                              tbn_results results, misses *m) {
    TBN_TRY(TBN_ALLOCATE_BULK(scorer->context, m->entries.keys, count));
    for (uint32_t f = 0; f < count; f++) {
        const tbn_digest key = cache_key(scorer, &families[f]);
        const tbn_value *known = tbn_cache_find(&scorer->cache, key);
        if (!known && m->indices) m->indices[m->entries.count] = f;
        if (!known) m->entries.keys[m->entries.count++] = key;
        if (known) tbn_results_set(results, f, *known, 0);
        if (!known || m->indices) continue;
        TBN_TRY(TBN_ALLOCATE_BULK(scorer->context, m->indices, count));
        for (uint32_t i = 0; i < f; i++) m->indices[i] = i;
    }
    if (!m->indices) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE_BULK(scorer->context, m->families, m->entries.count));
    for (size_t i = 0; i < m->entries.count; i++) m->families[i] = families[m->indices[i]];
    return TBN_OK;
}

static tbn_status score_through_cache(tbn_scorer *scorer, const tbn_family *families, size_t count,
                                      tbn_results results) {
    TBN_TRY(tbn_cache_file(scorer->context, &scorer->cache));
    misses m = {0};
    tbn_status status;
    TBN_TRY_GOTO(find_misses(scorer, families, count, results, &m));
    if (m.entries.count == 0) goto done;
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(scorer->context, m.entries.values, m.entries.count));
    const bool is_direct = !m.indices && !results.values; /* the caller's array takes them all */
    TBN_TRY_GOTO(
        tbn_evaluate(scorer, m.families ? m.families : families, m.entries.count,
                     (tbn_results){m.entries.values, is_direct ? results.nats : NULL, NULL}));
    for (size_t i = 0; !is_direct && i < m.entries.count; i++)
        tbn_results_set(results, m.indices ? m.indices[i] : i, m.entries.values[i], 0);
    scorer->cache.unfiled = m.entries;
    m.entries = (tbn_cache_entries){0};
done:
    tbn_cache_entries_free(&m.entries);
    free(m.families);
    free(m.indices);
    return status;
}

/* A list that would fill much of the cache goes past it. */
static tbn_status score(tbn_scorer *scorer, const tbn_family *families, size_t count,
                        tbn_results results, bool cached) {
    const tbn_phase phase = tbn_enter_phase(scorer->context, TBN_PHASE_COMPUTE);
    tbn_status status = tbn_families_check(scorer->view, families, count, 0, "family");
    if (status == TBN_OK && cached && count <= scorer->cache.limit / 2)
        status = score_through_cache(scorer, families, count, results);
    else if (status == TBN_OK)
        status = tbn_evaluate(scorer, families, count, results);
    tbn_enter_phase(scorer->context, phase);
    return status;
}

tbn_status tbn_scorer_score(tbn_scorer *scorer, const tbn_family *families, size_t count,
                            double *scores) {
    return score(scorer, families, count, (tbn_results){.nats = scores}, true);
}

tbn_status tbn_scorer_values(tbn_scorer *scorer, const tbn_family *families, size_t count,
                             tbn_value *values) {
    return score(scorer, families, count, (tbn_results){.values = values}, true);
}

tbn_status tbn_scorer_evaluate(tbn_scorer *scorer, const tbn_family *families, size_t count,
                               tbn_value *values, uint32_t *occupied) {
    return score(scorer, families, count, (tbn_results){values, NULL, occupied}, false);
}

uint64_t tbn_scorer_family_count(const tbn_scorer *scorer) {
    return scorer->family_count;
}

tbn_context *tbn_scorer_context(const tbn_scorer *scorer) {
    return scorer->context;
}

const tbn_score_options *tbn_scorer_options(const tbn_scorer *scorer) {
    return &scorer->options;
}
