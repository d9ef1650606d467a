#include "search/walk.h"

#include <stdlib.h>

#include "base/memory.h"

static uint64_t *ancestors_of(const tbn_walk *walk, uint32_t node) {
    return walk->ancestors + node * walk->words;
}

/* Works out a node's ancestors from those of its parents, and says whether they have changed. */
static bool inherit_ancestors(tbn_walk *walk, uint32_t node) {
    const tbn_family family = tbn_dag_family(&walk->dag, node);
    const size_t words = walk->words, bytes = words * sizeof(uint64_t);
    uint64_t *row = ancestors_of(walk, walk->dag.node_count);
    memset(row, 0, bytes);
    for (uint32_t i = 0; i < family.parent_count; i++) {
        const uint64_t *inherited = ancestors_of(walk, family.parents[i]);
        for (size_t word = 0; word < words; word++) row[word] |= inherited[word];
        tbn_bit_set(row, family.parents[i]);
    }
    if (memcmp(ancestors_of(walk, node), row, bytes) == 0) return false;
    memcpy(ancestors_of(walk, node), row, bytes);
    return true;
}

/* After a change to a node's parents. Moving it and its descendants to the end keeps the order
 * valid, and only they can have other ancestors. */
static void update_ancestors(tbn_walk *walk, uint32_t changed) {
    if (!inherit_ancestors(walk, changed)) return;
    const uint32_t count = walk->dag.node_count;
    uint32_t *moved = walk->order + count, kept = 0, moved_count = 0;
    for (uint32_t place = 0; place < count; place++) {
        const uint32_t node = walk->order[place];
        if (node == changed || tbn_bit_test(ancestors_of(walk, node), changed))
            moved[moved_count++] = node;
        else
            walk->order[kept++] = node;
    }
    memcpy(walk->order + kept, moved, moved_count * sizeof *moved);
    walk->nodes[changed].changed = true;
    for (uint32_t i = 1; i < moved_count; i++) {
        const tbn_family family = tbn_dag_family(&walk->dag, moved[i]);
        bool stale = false;
        for (uint32_t j = 0; j < family.parent_count; j++)
            stale |= walk->nodes[family.parents[j]].changed;
        walk->nodes[moved[i]].changed = stale && inherit_ancestors(walk, moved[i]);
    }
    for (uint32_t i = 0; i < moved_count; i++) walk->nodes[moved[i]].changed = false;
    walk->problem->work += 2.0 * count + moved_count * (10.0 + (double)walk->words);
}

static void leave_neighbourhood(tbn_walk_node *node) {
    if (node->around) node->around->users--;
    *node = (tbn_walk_node){0};
}

tbn_status tbn_walk_init(tbn_problem *problem, tbn_walk *walk) {
    tbn_context *context = problem->context;
    const size_t count = problem->node_count;
    *walk = (tbn_walk){.problem = problem, .words = tbn_divide_up(count, 64)};
    TBN_TRY(tbn_dag_init(context, problem->node_count, &walk->dag));
    TBN_TRY(TBN_ALLOCATE(context, walk->nodes, count));
    TBN_TRY(TBN_ALLOCATE(context, walk->ancestors, (count + 1) * walk->words));
    TBN_TRY(TBN_ALLOCATE(context, walk->order, 2 * count));
    TBN_TRY(TBN_ALLOCATE(context, walk->requests, count));
    return tbn_walk_return(walk);
}

void tbn_walk_release(tbn_walk *walk) {
    for (uint32_t node = 0; walk->nodes && node < walk->dag.node_count; node++)
        leave_neighbourhood(&walk->nodes[node]);
    tbn_dag_release(&walk->dag);
    free(walk->nodes);
    free(walk->ancestors);
    free(walk->order);
    free(walk->requests);
}

tbn_status tbn_walk_return(tbn_walk *walk) {
    tbn_problem *problem = walk->problem;
    TBN_TRY(tbn_dag_copy(problem->context, &problem->best, &walk->dag));
    TBN_TRY(tbn_dag_sort(problem->context, &walk->dag, walk->order));
    for (uint32_t place = 0; place < problem->node_count; place++) {
        leave_neighbourhood(&walk->nodes[place]);
        inherit_ancestors(walk, walk->order[place]);
    }
    return TBN_OK;
}

tbn_status tbn_walk_refresh(tbn_walk *walk) {
    size_t count = 0;
    for (uint32_t node = 0; node < walk->dag.node_count; node++)
        if (!walk->nodes[node].around)
            walk->requests[count++] = (tbn_request){.value = walk->dag.nodes[node].value,
                                                    .family = tbn_dag_family(&walk->dag, node)};
    TBN_TRY(tbn_neighbourhoods_find(walk->problem, walk->requests, count));
    for (size_t i = 0; i < count; i++) {
        walk->nodes[walk->requests[i].family.child].around = walk->requests[i].found;
        walk->requests[i].found->users++;
    }
    walk->problem->work += walk->dag.node_count + 100.0 * (double)count;
    return TBN_OK;
}

static tbn_status toggle(tbn_walk *walk, uint32_t child, uint32_t parent, tbn_value gain) {
    TBN_TRY(tbn_dag_toggle(walk->problem->context, &walk->dag, child, parent, gain));
    leave_neighbourhood(&walk->nodes[child]);
    update_ancestors(walk, child);
    return TBN_OK;
}

tbn_status tbn_walk_apply(tbn_walk *walk, const tbn_move *move) {
    TBN_TRY(toggle(walk, move->arc.to, move->arc.from, move->gain - move->reverse_gain));
    if (move->kind == TBN_MOVE_ADD) return TBN_OK;
    /* A path that ran through the arc started at its tail, or at an ancestor of that. */
    const uint64_t *freed = ancestors_of(walk, move->arc.from);
    for (uint32_t node = 0; node < walk->dag.node_count; node++)
        if (node == move->arc.from || tbn_bit_test(freed, node)) walk->nodes[node].first_open = 0;
    if (move->kind == TBN_MOVE_REMOVE) return TBN_OK;
    return toggle(walk, move->arc.from, move->arc.to, move->reverse_gain);
}

static bool can_add(const tbn_walk *walk, tbn_arc arc) {
    return !tbn_bit_test(ancestors_of(walk, arc.from), arc.to);
}

static bool can_reverse(const tbn_walk *walk, tbn_arc arc) {
    const tbn_family family = tbn_dag_family(&walk->dag, arc.to);
    for (uint32_t i = 0; i < family.parent_count; i++)
        if (tbn_bit_test(ancestors_of(walk, family.parents[i]), arc.from)) return false;
    return true;
}

/* Turns a removal into the reversal of its arc, if that is legal and gains at least `floor`. */
static bool make_reversal(const tbn_walk *walk, tbn_value floor, tbn_move *move) {
    const tbn_neighbourhood *tail = walk->nodes[move->arc.from].around;
    for (uint32_t i = 0; tail && i < tail->addition_count; i++) {
        const tbn_change addition = tail->additions[i];
        if (move->gain + addition.gain < floor) break;
        if (addition.parent != move->arc.to) continue;
        move->kind = TBN_MOVE_REVERSE;
        move->gain += addition.gain;
        move->reverse_gain = addition.gain;
        return can_reverse(walk, move->arc);
    }
    return false;
}

static tbn_move make_move(tbn_move_kind kind, tbn_change change, uint32_t child) {
    return (tbn_move){.gain = change.gain, .kind = kind, .arc = {change.parent, child}};
}

/* The best move so far. Until there is one, it has the floor's gain and wins every tie. */
typedef struct move_contest {
    tbn_move best;
    tbn_move_filter *filter;
    const void *data;
} move_contest;

static void enter(move_contest *contest, const tbn_move *move) {
    const tbn_move *best = &contest->best;
    if (move->gain < best->gain) return;
    if (move->gain == best->gain &&
        (move->arc.from != best->arc.from ? move->arc.from > best->arc.from
                                          : move->arc.to >= best->arc.to))
        return;
    if (!contest->filter || contest->filter(contest->data, move)) contest->best = *move;
}

static void enter_additions(tbn_walk *walk, uint32_t child, move_contest *contest) {
    tbn_walk_node *node = &walk->nodes[child];
    const tbn_neighbourhood *around = node->around;
    while (node->first_open < around->addition_count &&
           !can_add(walk, (tbn_arc){around->additions[node->first_open].parent, child}))
        node->first_open++;
    for (uint32_t i = node->first_open; i < around->addition_count; i++) {
        const tbn_move move = make_move(TBN_MOVE_ADD, around->additions[i], child);
        if (move.gain < contest->best.gain) return;
        if (can_add(walk, move.arc)) enter(contest, &move);
    }
}

bool tbn_walk_best_move(tbn_walk *walk, tbn_value floor, tbn_move_filter *filter, const void *data,
                        tbn_move *best) {
    move_contest contest = {.best.gain = floor, .filter = filter, .data = data};
    size_t visited = walk->dag.node_count;
    /* Additions first: they usually win, and a high bar cuts the look for reversals short. */
    for (uint32_t child = 0; child < walk->dag.node_count; child++)
        enter_additions(walk, child, &contest);
    for (uint32_t child = 0; child < walk->dag.node_count; child++) {
        const tbn_neighbourhood *around = walk->nodes[child].around;
        for (uint32_t i = 0; i < around->removal_count; i++) {
            tbn_move move = make_move(TBN_MOVE_REMOVE, around->removals[i], child);
            enter(&contest, &move);
            if (make_reversal(walk, contest.best.gain, &move)) enter(&contest, &move);
        }
        visited += around->removal_count;
    }
    walk->problem->work += 12.0 * (double)visited;
    *best = contest.best;
    return best->gain > floor;
}

bool tbn_walk_random_move(tbn_walk *walk, uint32_t node, tbn_move *move) {
    tbn_random *random = &walk->problem->random;
    const tbn_neighbourhood *around = walk->nodes[node].around;
    walk->problem->work += 40;
    if (!around) return false;
    const tbn_move_kind kind = (tbn_move_kind)tbn_random_below(random, 3);
    const bool adds = kind == TBN_MOVE_ADD;
    const uint32_t count = adds ? around->addition_count : around->removal_count;
    if (count == 0) return false;
    const tbn_change *changes = adds ? around->additions : around->removals;
    *move = make_move(kind, changes[tbn_random_below(random, count)], node);
    if (adds) return can_add(walk, move->arc);
    return kind == TBN_MOVE_REMOVE || make_reversal(walk, TBN_VALUE_HOPELESS, move);
}
