/* Fixes the compelled arcs, and then directs the others by taking one sink after another off the
 * graph, as in Dor and Tarsi (1992), "A simple algorithm to construct a consistent extension of a
 * partially oriented graph". Votes need not agree with any one graph, so where no sink is clean the
 * best of the others is taken. */
#include "learn/averaging.h"

#include <stdlib.h>

#include "base/memory.h"

#define OPEN UINT32_MAX

/* A pair as one of its ends sees it. */
typedef struct link {
    uint32_t other;
    size_t pair;
} link;

typedef enum fitness { TAKEN, NO_SINK, CROWDED_SINK, SINK, CLEAN_SINK } fitness;

typedef struct vertex {
    link *links, *end; /* strongest first */
    fitness fitness;
    int64_t lean; /* votes for its open pairs to point at it, less those against */
    bool marked;
} vertex;

typedef struct averager {
    const tbn_constraints *constraints;
    const tbn_votes *pairs;
    uint32_t *heads; /* where each pair points, or OPEN */
    vertex *vertices;
    link *links;
    uint32_t *queue;
    tbn_arc *arcs;
    size_t arc_count;
} averager;

static void link_pairs(averager *self, size_t count) {
    uint32_t *degrees = self->queue;
    for (size_t i = 0; i < 2 * count; i++) degrees[self->pairs[i / 2].ends[i % 2]]++;
    link *next = self->links;
    for (uint32_t node = 0; node < self->constraints->node_count; next += degrees[node++])
        self->vertices[node] = (vertex){.links = next, .end = next, .fitness = NO_SINK};
    for (size_t i = 0; i < 2 * count; i++) {
        const uint32_t *ends = self->pairs[i / 2].ends;
        *self->vertices[ends[i % 2]].end++ = (link){ends[1 - i % 2], i / 2};
    }
}

static bool reaches(const averager *self, uint32_t from, uint32_t to) {
    uint32_t count = 0;
    self->queue[count++] = from;
    for (uint32_t i = 0; i < count && !self->vertices[to].marked; i++) {
        const vertex *at = &self->vertices[self->queue[i]];
        for (const link *l = at->links; l < at->end; l++) {
            if (self->heads[l->pair] != l->other || self->vertices[l->other].marked) continue;
            self->vertices[l->other].marked = true;
            self->queue[count++] = l->other;
        }
    }
    const bool reached = self->vertices[to].marked;
    while (count > 0) self->vertices[self->queue[--count]].marked = false;
    return reached;
}

static void fix_compelled(averager *self, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t *ends = self->pairs[i].ends;
        self->heads[i] = OPEN;
        for (int side = 0; side < 2; side++)
            if (tbn_constraints_require(self->constraints, ends[1 - side], ends[side]))
                self->heads[i] = ends[side];
    }
    for (size_t i = 0; i < count; i++) {
        const tbn_votes *pair = &self->pairs[i];
        const int side = pair->into[1] > pair->into[0];
        const uint32_t rival =
            TBN_MAX(pair->into[1 - side], pair->joined - pair->into[0] - pair->into[1]);
        if (self->heads[i] == OPEN && pair->into[side] > rival &&
            !reaches(self, pair->ends[side], pair->ends[1 - side]))
            self->heads[i] = pair->ends[side];
    }
}

/* Marks or unmarks the neighbours that are left, and counts them. */
static uint32_t mark_neighbours(const averager *self, const vertex *at, bool marked) {
    uint32_t count = 0;
    for (const link *l = at->links; l < at->end; l++) {
        if (self->vertices[l->other].fitness == TAKEN) continue;
        self->vertices[l->other].marked = marked;
        count++;
    }
    return count;
}

static uint32_t count_marked(const averager *self, const vertex *at) {
    uint32_t count = 0;
    for (const link *l = at->links; l < at->end; l++) count += self->vertices[l->other].marked;
    return count;
}

/* A sink is clean if each open neighbour is adjacent to all the other neighbours. */
static void assess(const averager *self, uint32_t node) {
    vertex *at = &self->vertices[node];
    const uint32_t degree = mark_neighbours(self, at, true);
    at->fitness = degree > self->constraints->max_parents ? CROWDED_SINK : CLEAN_SINK;
    at->lean = 0;
    for (const link *l = at->links; l < at->end; l++) {
        const vertex *other = &self->vertices[l->other];
        if (other->fitness == TAKEN) continue;
        if (self->heads[l->pair] == l->other) at->fitness = NO_SINK;
        if (self->heads[l->pair] != OPEN) continue;
        const uint32_t *into = self->pairs[l->pair].into;
        at->lean += (int64_t)into[node > l->other] - into[node < l->other];
        if (at->fitness == CLEAN_SINK && count_marked(self, other) + 1 < degree) at->fitness = SINK;
    }
    mark_neighbours(self, at, false);
}

/* Of equals the last, so that open arcs run in the order of the names. */
static uint32_t choose_sink(const averager *self) {
    const vertex *best = self->vertices;
    for (const vertex *at = best; at < self->vertices + self->constraints->node_count; at++)
        if (at->fitness != best->fitness ? at->fitness > best->fitness : at->lean >= best->lean)
            best = at;
    return (uint32_t)(best - self->vertices);
}

static void take_sink(averager *self, uint32_t node) {
    const tbn_constraints *constraints = self->constraints;
    vertex *at = &self->vertices[node];
    uint32_t room = constraints->max_parents - tbn_graph_parent_count(constraints->required, node);
    at->fitness = TAKEN;
    for (const link *l = at->links; l < at->end; l++) {
        if (self->vertices[l->other].fitness == TAKEN) continue;
        assess(self, l->other);
        if (!tbn_constraints_require(constraints, l->other, node)) {
            if (room == 0 || !tbn_constraints_allow(constraints, l->other, node)) continue;
            room--;
        }
        self->arcs[self->arc_count++] = (tbn_arc){l->other, node};
    }
}

tbn_status tbn_average(tbn_context *context, const tbn_constraints *constraints,
                       const tbn_votes *pairs, size_t count, tbn_graph **graph) {
    const uint32_t nodes = constraints->node_count;
    averager self = {.constraints = constraints, .pairs = pairs};
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.heads, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.vertices, nodes));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.links, 2 * count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.queue, nodes));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.arcs, count));
    link_pairs(&self, count);
    fix_compelled(&self, count);
    for (uint32_t node = 0; node < nodes; node++) assess(&self, node);
    for (uint32_t taken = 0; taken < nodes; taken++) take_sink(&self, choose_sink(&self));
    status = tbn_graph_create(context, (const char *const *)constraints->required->names, nodes,
                              self.arcs, self.arc_count, graph);
done:
    free(self.heads);
    free(self.vertices);
    free(self.links);
    free(self.queue);
    free(self.arcs);
    return status;
}
