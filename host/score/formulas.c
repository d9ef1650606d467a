#include "score/formulas.h"

#include "base/elementary.h"
#include "base/memory.h"
#include "count/view.h"
#include "score/chi_square.h"
#include "score/regret.h"

#define FORMULA(name)                                                                              \
    static tbn_status name(tbn_view *view,                                                         \
                           __attribute__((unused)) const tbn_score_options *options,               \
                           __attribute__((unused)) const tbn_form *form, tbn_recipe *recipe)

static tbn_value as_penalty(double nats) {
    return nats < TBN_VALUE_MAX_NATS ? tbn_value_from_nats(nats) : tbn_value_hopeless(nats);
}

/* The log-likelihood: the sum of n_jk ln(n_jk / n_j). */
FORMULA(loglik) {
    TBN_TRY(tbn_function_entropy(view, NULL, 0, &recipe->whole.function));
    recipe->parents.function = recipe->whole.function;
    return TBN_OK;
}

/* A whole multiple of the cost of a parameter, so that equivalent graphs tie exactly. */
static tbn_value parameter_penalty(const tbn_form *form, double cost) {
    const double parameters = form->configurations * (form->states - 1);
    if (parameters >= TBN_VALUE_MAX_NATS || parameters * cost >= TBN_VALUE_MAX_NATS)
        return as_penalty(parameters * cost);
    return (int64_t)parameters * tbn_value_from_nats(cost);
}

/* Akaike's criterion. */
FORMULA(aic) {
    recipe->penalty = parameter_penalty(form, 1);
    return loglik(view, options, form, recipe);
}

/* Schwarz's criterion, which is also the two-part description length. */
FORMULA(bic) {
    recipe->penalty = parameter_penalty(form, options->penalty);
    return loglik(view, options, form, recipe);
}

/* Extended BIC: each arc also costs 4 gamma ln(columns). */
FORMULA(ebic) {
    TBN_TRY(bic(view, options, form, recipe));
    if (!tbn_value_is_hopeless(recipe->penalty))
        recipe->penalty += form->parent_count *
                           tbn_value_from_nats(4 * options->gamma * tbn_log(view->column_count));
    return TBN_OK;
}

/* lnG(a + n) - lnG(a) for the prior a = mass / shares, which may be too small for a double. */
static tbn_status dirichlet(tbn_view *view, double mass, double shares, tbn_ingredient *sum) {
    if (mass / shares > TBN_MAX_PRIOR)
        return TBN_FAIL(view->context, TBN_ERROR_LIMIT,
                        "the pseudo-counts of a child's states total %g; the limit is 2^32", mass);
    sum->log_prior = (int64_t)tbn_value_from_nats(tbn_log(mass) - tbn_log(shares));
    return tbn_function_rising(view, mass / shares, &sum->function);
}

static tbn_status constant_prior(tbn_view *view, double prior, const tbn_form *form,
                                 tbn_recipe *recipe) {
    TBN_TRY(dirichlet(view, prior, 1, &recipe->whole));
    return dirichlet(view, prior * form->states, 1, &recipe->parents);
}

/* Cooper and Herskovits's uniform prior. */
FORMULA(k2) {
    return constant_prior(view, 1, form, recipe);
}

/* Jeffreys's prior. */
FORMULA(bdj) {
    return constant_prior(view, 0.5, form, recipe);
}

FORMULA(bd) {
    return constant_prior(view, options->pseudo_count, form, recipe);
}

/* The equivalent sample size is spread evenly over the cells. For BDs the form holds only the
 * parent configurations that occur. */
FORMULA(bdeu) {
    TBN_TRY(dirichlet(view, options->ess, form->cells, &recipe->whole));
    return dirichlet(view, options->ess, form->configurations, &recipe->parents);
}

/* Factorised normalised maximum likelihood: each parent configuration pays ln C(n_j, r). */
FORMULA(fnml) {
    TBN_TRY(tbn_function_entropy(view, NULL, 0, &recipe->whole.function));
    return tbn_function_entropy(view, tbn_log_regret, form->states, &recipe->parents.function);
}

/* ln C(N, k), linear between whole N. */
static tbn_value regret(const tbn_view *view, double states) {
    const uint64_t whole = view->total / TBN_WEIGHT_ONE;
    const double part = (double)(view->total % TBN_WEIGHT_ONE) / (double)TBN_WEIGHT_ONE;
    double nats = tbn_log_regret(whole, states);
    if (part > 0) nats += part * (tbn_log_regret(whole + 1, states) - nats);
    return tbn_value_from_nats(nats);
}

/* Quotient normalised maximum likelihood. */
FORMULA(qnml) {
    recipe->penalty = regret(view, form->cells) - regret(view, form->configurations);
    return loglik(view, options, form, recipe);
}

/* Mutual information tests: each parent in turn must pass a chi-square test given those before. */
FORMULA(mit) {
    double given = 1, quantiles = 0;
    for (size_t i = 0; i < form->parent_count; i++) {
        const double degrees = (form->states - 1.0) * (form->parent_states[i] - 1.0) * given;
        quantiles += tbn_chi_square_quantile(options->confidence, degrees);
        given *= form->parent_states[i];
    }
    recipe->penalty = as_penalty(quantiles);
    return loglik(view, options, form, recipe);
}

static const tbn_formula formulas[] = {
    {"loglik", loglik, 0},
    {"aic", aic, TBN_SCORE_USES_SIZE | TBN_SCORE_UNIT_PENALTY},
    {"bic", bic, TBN_SCORE_USES_SIZE | TBN_SCORE_TAKES_PENALTY},
    {"mdl", bic, TBN_SCORE_USES_SIZE | TBN_SCORE_TAKES_PENALTY},
    {"ebic", ebic, TBN_SCORE_USES_SIZE | TBN_SCORE_TAKES_PENALTY | TBN_SCORE_TAKES_GAMMA},
    {"k2", k2, TBN_SCORE_USES_CHILD},
    {"bd", bd, TBN_SCORE_USES_CHILD | TBN_SCORE_TAKES_PRIOR},
    {"bdeu", bdeu, TBN_SCORE_USES_SIZE | TBN_SCORE_TAKES_ESS | TBN_SCORE_CELLS_COST},
    {"bds", bdeu, TBN_SCORE_USES_SIZE | TBN_SCORE_USES_OCCUPIED | TBN_SCORE_TAKES_ESS},
    {"bdj", bdj, TBN_SCORE_USES_CHILD},
    {"fnml", fnml, TBN_SCORE_USES_CHILD},
    {"qnml", qnml, TBN_SCORE_USES_SIZE},
    {"mit", mit, TBN_SCORE_USES_SIZE | TBN_SCORE_IS_STATISTIC | TBN_SCORE_TAKES_CONFIDENCE},
};

const char *tbn_score_name(size_t index) {
    return index < TBN_COUNT_OF(formulas) ? formulas[index].name : NULL;
}

const tbn_formula *tbn_formula_find(const char *name) {
    for (size_t i = 0; name && i < TBN_COUNT_OF(formulas); i++)
        if (strcmp(formulas[i].name, name) == 0) return &formulas[i];
    return NULL;
}

bool tbn_score_has(const char *name, unsigned traits) {
    const tbn_formula *formula = tbn_formula_find(name);
    return formula && formula->traits & traits;
}
