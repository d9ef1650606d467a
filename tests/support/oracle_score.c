#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/oracle.h"

typedef long double real;

bool oracle_accepts(double score, real exact) {
    return fabsl(score - exact) <= fmaxl(1e-9L * fabsl(exact), 1e-6L);
}

real oracle_log_regret(uint64_t n, real k) {
    real term = 1;
    real sum = 1;
    real log_scale = 0;
    for (uint64_t j = 1; j <= n && term > sum * 1e-25L; j++) {
        term *= (real)(n - j + 1) * (k - 2 + (real)j) / ((real)n * (real)j);
        sum += term;
        if (sum > 1e1000L) {
            log_scale += logl(sum);
            term /= sum;
            sum = 1;
        }
    }
    return log_scale + logl(sum);
}

static real fractional_regret(real n, real k) {
    const uint64_t whole = (uint64_t)n;
    const real share = n - (real)whole;
    const real below = oracle_log_regret(whole, k);
    return share == 0 ? below : below + share * (oracle_log_regret(whole + 1, k) - below);
}

real oracle_chi_square_tail(real statistic, unsigned degrees) {
    const real x = statistic / 2;
    const bool odd = degrees % 2;
    real sum = odd ? erfcl(sqrtl(x)) : 0;
    real term = expl(-x) * (odd ? 2 * sqrtl(x / M_PIl) : 1);
    for (unsigned i = odd; i < degrees; i += 2) {
        sum += term;
        term *= statistic / (i + 2);
    }
    return sum;
}

static real bisect_quantile(real level, unsigned degrees) {
    real low = 0;
    real high = 2 * degrees + 100;
    for (int i = 0; i < 50; i++) {
        const real middle = (low + high) / 2;
        *(oracle_chi_square_tail(middle, degrees) > 1 - level ? &low : &high) = middle;
    }
    return low;
}

/* Past 500 degrees, by the Cornish-Fisher series around the normal quantile z. `level` > 1/2. */
static real chi_square_quantile(real level, real d) {
    if (d == 0) return 0;
    if (d <= 500) return bisect_quantile(level, (unsigned)d);
    const real z2 = bisect_quantile(2 * level - 1, 1);
    const real z = sqrtl(z2);
    const real root = sqrtl(2 * d);
    return d + z * root + (z2 - 1) * 2 / 3 + z * (z2 - 7) / (9 * root) -
           ((6 * z2 + 14) * z2 - 32) / (405 * d) +
           z * ((9 * z2 + 256) * z2 - 433) / (4860 * d * root) +
           (((12 * z2 - 243) * z2 - 923) * z2 + 1472) / (25515 * d * d);
}

/* A family's cells, grouped by the configuration of its parents. */
typedef struct grouped {
    const oracle_cells *cells;
    size_t count;
    size_t *starts; /* count + 1 of them */
    real *weights;
    real total;
    uint32_t r;
    real q;
} grouped;

static const uint32_t *states_of(const oracle_cells *cells, size_t cell) {
    return cells->states + cell * cells->size;
}

static uint32_t child_state(const oracle_cells *cells, size_t cell) {
    return states_of(cells, cell)[cells->size - 1];
}

static grouped group_cells(const plain_table *table, const tbn_family *family,
                           const oracle_cells *cells) {
    grouped g = {.cells = cells,
                 .starts = must_allocate(cells->count + 1, sizeof(size_t)),
                 .weights = must_allocate(cells->count, sizeof(real)),
                 .r = table->state_counts[family->child],
                 .q = 1};
    for (uint32_t p = 0; p < family->parent_count; p++) {
        g.q *= table->state_counts[family->parents[p]];
    }
    const size_t bytes = family->parent_count * sizeof(uint32_t);
    for (size_t i = 0; i < cells->count; i++) {
        if (i == 0 || memcmp(states_of(cells, i - 1), states_of(cells, i), bytes) != 0) g.count++;
        g.starts[g.count] = i + 1;
        g.weights[g.count - 1] += cells->weights[i];
        g.total += cells->weights[i];
    }
    return g;
}

static real log_likelihood(const grouped *g) {
    real sum = 0;
    for (size_t j = 0; j < g->count; j++) {
        for (size_t i = g->starts[j]; i < g->starts[j + 1]; i++) {
            sum += g->cells->weights[i] * logl(g->cells->weights[i] / g->weights[j]);
        }
    }
    return sum;
}

static real log_rising(real a, real n) {
    return lgammal(a + n) - lgammal(a);
}

static real dirichlet(const grouped *g, real a) {
    real sum = 0;
    for (size_t j = 0; j < g->count; j++) sum -= log_rising(g->r * a, g->weights[j]);
    for (size_t i = 0; i < g->cells->count; i++) sum += log_rising(a, g->cells->weights[i]);
    return sum;
}

static real dirichlet_by_callback(const grouped *g, const tbn_score_options *options,
                                  const tbn_family *family) {
    double *a = must_allocate(g->r, sizeof *a);
    real sum = 0;
    for (size_t j = 0; j < g->count; j++) {
        if (options->prior(options->prior_data, family, states_of(g->cells, g->starts[j]), a)) {
            abort();
        }
        real total = 0;
        for (uint32_t k = 0; k < g->r; k++) total += a[k];
        sum -= log_rising(total, g->weights[j]);
        for (size_t i = g->starts[j]; i < g->starts[j + 1]; i++) {
            sum += log_rising(a[child_state(g->cells, i)], g->cells->weights[i]);
        }
    }
    free(a);
    return sum;
}

static real factorised_regret(const grouped *g) {
    real sum = 0;
    for (size_t j = 0; j < g->count; j++) sum += fractional_regret(g->weights[j], g->r);
    return sum;
}

static real child_log_likelihood(const grouped *g) {
    real *margin = must_allocate(g->r, sizeof *margin);
    for (size_t i = 0; i < g->cells->count; i++) {
        margin[child_state(g->cells, i)] += g->cells->weights[i];
    }
    real sum = 0;
    for (uint32_t k = 0; k < g->r; k++) {
        if (margin[k] > 0) sum += margin[k] * logl(margin[k] / g->total);
    }
    free(margin);
    return sum;
}

static int falling(const void *left, const void *right) {
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    return (a < b) - (a > b);
}

static real mit_penalty(const plain_table *table, const tbn_family *family, double level) {
    uint32_t *sizes = must_allocate(family->parent_count, sizeof *sizes);
    for (uint32_t p = 0; p < family->parent_count; p++) {
        sizes[p] = table->state_counts[family->parents[p]];
    }
    qsort(sizes, family->parent_count, sizeof *sizes, falling);
    real product = table->state_counts[family->child] - 1;
    real sum = 0;
    for (uint32_t p = 0; p < family->parent_count; p++) {
        sum += chi_square_quantile(level, product * (sizes[p] - 1));
        product *= sizes[p];
    }
    free(sizes);
    return sum;
}

static bool is(const tbn_score_options *options, const char *name) {
    return strcmp(options->name, name) == 0;
}

static real score_groups(const plain_table *table, const tbn_score_options *o,
                         const tbn_family *family, const grouped *g) {
    if (is(o, "k2")) return dirichlet(g, 1);
    if (is(o, "bdj")) return dirichlet(g, 0.5L);
    if (is(o, "bdeu")) return dirichlet(g, o->ess / (g->r * g->q));
    if (is(o, "bds")) return dirichlet(g, o->ess / (g->r * (real)g->count));
    if (is(o, "bd") && o->prior) return dirichlet_by_callback(g, o, family);
    if (is(o, "bd")) return dirichlet(g, o->pseudo_count);

    const real ll = log_likelihood(g);
    const real d = g->q * (g->r - 1);
    const real bic = ll - d * (o->penalty < 0 ? logl(g->total) / 2 : o->penalty);
    if (is(o, "loglik")) return ll;
    if (is(o, "aic")) return ll - d;
    if (is(o, "bic") || is(o, "mdl")) return bic;
    if (is(o, "ebic")) return bic - 4 * o->gamma * family->parent_count * logl(table->columns);
    if (is(o, "fnml")) return ll - factorised_regret(g);
    if (is(o, "qnml")) {
        return ll - fractional_regret(g->total, g->r * g->q) + fractional_regret(g->total, g->q);
    }
    if (is(o, "mit")) {
        return 2 * (ll - child_log_likelihood(g)) - mit_penalty(table, family, o->confidence);
    }
    return NAN;
}

real oracle_score(const plain_table *table, const tbn_score_options *options,
                  const tbn_family *family, const oracle_cells *cells) {
    const grouped g = group_cells(table, family, cells);
    const real score = score_groups(table, options, family, &g);
    free(g.starts);
    free(g.weights);
    return score;
}
