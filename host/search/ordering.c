#include "search/ordering.h"

#include <stdlib.h>

#include "base/memory.h"

enum { NONE = INT32_MAX };

/* The sets of one list that hold some parent: `uses` from `first` to the next mention's. */
typedef struct tbn_mention {
    uint32_t child;
    uint32_t first;
    uint32_t best; /* the first of those sets */
} mention;

/* As a node is put later and later, the total changes only in steps: at `place` it has passed
 * `node`, which can no longer have it as a parent, or it can itself choose a better set. */
typedef struct tbn_step {
    tbn_value change;
    uint32_t place;
    uint32_t node;
    uint32_t early, late; /* that node's choice before the step, and from it on */
} profile_step;

static tbn_status arrangement_init(tbn_context *context, size_t count, tbn_arrangement *state) {
    TBN_TRY(TBN_ALLOCATE(context, state->nodes, 3 * count));
    state->places = state->nodes + count;
    state->choices = state->places + count;
    return TBN_OK;
}

static void renumber(tbn_arrangement *state, uint32_t first, uint32_t end) {
    for (uint32_t place = first; place < end; place++) state->places[state->nodes[place]] = place;
}

tbn_status tbn_ordering_init(tbn_problem *problem, tbn_candidates *lists, tbn_ordering *ordering) {
    tbn_context *context = problem->context;
    const size_t count = problem->node_count;
    *ordering = (tbn_ordering){.problem = problem, .lists = lists};
    TBN_TRY(arrangement_init(context, count, &ordering->now));
    TBN_TRY(arrangement_init(context, count, &ordering->saved));
    TBN_TRY(TBN_ALLOCATE(context, ordering->first_mention, count + 1));
    TBN_TRY(TBN_ALLOCATE(context, ordering->steps, 2 * count));
    TBN_TRY(TBN_ALLOCATE(context, ordering->scratch, 3 * count));
    TBN_TRY(TBN_ALLOCATE(context, ordering->queue, count));
    TBN_TRY(TBN_ALLOCATE(context, ordering->queued, count));
    TBN_TRY(tbn_dag_sort(context, &problem->best, ordering->now.nodes));
    renumber(&ordering->now, 0, problem->node_count);
    return TBN_OK;
}

void tbn_ordering_release(tbn_ordering *ordering) {
    free(ordering->now.nodes);
    free(ordering->saved.nodes);
    free(ordering->first_mention);
    free(ordering->mentions);
    free(ordering->uses);
    free(ordering->steps);
    free(ordering->scratch);
    free(ordering->queue);
    free(ordering->queued);
}

static void copy_arrangement(tbn_problem *problem, const tbn_arrangement *from,
                             tbn_arrangement *to) {
    memcpy(to->nodes, from->nodes, 3 * sizeof(uint32_t) * problem->node_count);
    to->total = from->total;
    problem->work += 0.3 * problem->node_count;
}

void tbn_ordering_save(tbn_ordering *ordering) {
    copy_arrangement(ordering->problem, &ordering->now, &ordering->saved);
}

void tbn_ordering_restore(tbn_ordering *ordering) {
    copy_arrangement(ordering->problem, &ordering->saved, &ordering->now);
}

static void enqueue(tbn_ordering *ordering, uint32_t node) {
    if (ordering->queued[node]) return;
    const uint32_t place = ordering->queue_first + ordering->queue_count++;
    ordering->queue[place % ordering->problem->node_count] = node;
    ordering->queued[node] = true;
}

/* The first place that comes after all the parents of a set. The length of a loop over them would
 * be hard to predict, so a short set reads its first parent more than once. */
static inline uint32_t place_needed(const uint32_t *places, const tbn_candidates *list,
                                    uint32_t index) {
    const tbn_family family = tbn_candidates_family(list, index);
    if (family.parent_count == 0) return 0;
    const size_t last = family.parent_count - 1;
    uint32_t needed = places[family.parents[last]] + 1;
    for (size_t i = 0; i < 3; i++) {
        const uint32_t after = places[family.parents[i < last ? i : 0]] + 1;
        needed = TBN_MAX(needed, after);
    }
    for (size_t i = 3; i < last; i++) needed = TBN_MAX(needed, places[family.parents[i]] + 1);
    return needed;
}

/* A node's first set from `index` on that fits its place, or NONE. */
static uint32_t first_fit(const tbn_ordering *ordering, uint32_t node, uint32_t index) {
    const tbn_candidates *list = &ordering->lists[node];
    const uint32_t *places = ordering->now.places, first = index;
    while (index < list->count && place_needed(places, list, index) > places[node]) index++;
    ordering->problem->work += 4.0 * (index - first);
    return index < list->count ? index : NONE;
}

/* A counting sort of every parent of every set. The first pass counts, and the second fills. */
static tbn_status index_mentions(tbn_ordering *ordering) {
    tbn_context *context = ordering->problem->context;
    const uint32_t count = ordering->problem->node_count;
    uint32_t *next_use = ordering->scratch, *next_mention = next_use + count;
    uint32_t *last_child = next_mention + count;
    memset(next_use, 0, 2 * sizeof(uint32_t) * count);
    for (int filling = 0;; filling++) {
        for (uint32_t node = 0; node < count; node++) last_child[node] = NONE;
        for (uint32_t child = 0; child < count; child++) {
            for (uint32_t set = 0; set < ordering->lists[child].count; set++) {
                const tbn_family family = tbn_candidates_family(&ordering->lists[child], set);
                for (uint32_t i = 0; i < family.parent_count; i++) {
                    const uint32_t parent = family.parents[i], use = next_use[parent]++;
                    if (filling) ordering->uses[use] = set;
                    if (last_child[parent] == child) continue;
                    if (filling)
                        ordering->mentions[next_mention[parent]] = (mention){child, use, set};
                    last_child[parent] = child;
                    next_mention[parent]++;
                }
            }
        }
        if (filling) return TBN_OK;
        size_t uses = 0;
        for (uint32_t node = 0; node < count; node++) {
            ordering->first_mention[node + 1] = ordering->first_mention[node] + next_mention[node];
            next_mention[node] = (uint32_t)ordering->first_mention[node];
            uses += next_use[node];
            next_use[node] = (uint32_t)uses - next_use[node];
        }
        if (uses >= UINT32_MAX) return TBN_NO_MEMORY(context);
        free(ordering->uses);
        free(ordering->mentions);
        ordering->mentions = NULL;
        TBN_TRY(TBN_ALLOCATE(context, ordering->uses, uses));
        TBN_TRY(TBN_ALLOCATE(context, ordering->mentions, ordering->first_mention[count] + 1));
        ordering->mentions[ordering->first_mention[count]].first = (uint32_t)uses;
    }
}

tbn_status tbn_ordering_reindex(tbn_ordering *ordering) {
    ordering->now.total = 0;
    for (uint32_t node = 0; node < ordering->problem->node_count; node++) {
        const uint32_t choice = first_fit(ordering, node, 0);
        ordering->now.choices[node] = choice;
        ordering->now.total += ordering->lists[node].sets[choice].value;
        enqueue(ordering, node);
    }
    return index_mentions(ordering);
}

static void enqueue_family(tbn_ordering *ordering, uint32_t node) {
    const tbn_family family = tbn_ordering_family(ordering, node);
    for (uint32_t i = 0; i < family.parent_count; i++) enqueue(ordering, family.parents[i]);
}

static void choose(tbn_ordering *ordering, uint32_t node, uint32_t choice, bool stir) {
    tbn_candidate *sets = ordering->lists[node].sets;
    if (choice == ordering->now.choices[node]) return;
    if (stir) enqueue_family(ordering, node);
    ordering->now.total += sets[choice].value - sets[ordering->now.choices[node]].value;
    ordering->now.choices[node] = choice;
    sets[choice].demand++;
    if (stir) enqueue_family(ordering, node);
}

/* Where a node could go. Places count the other nodes only: at place p it follows p of them. */
typedef struct node_survey {
    uint32_t node, from;
    uint32_t first, last; /* the places at which every node still has a set */
    uint32_t count;       /* of steps */
    tbn_value earlier;    /* the most that the others can gain if it moves up */
} node_survey;

/* The steps at which other nodes lose this one as a parent. Meanwhile it is put before all nodes or
 * after them, so that the plain test of a set says whether it fits with the node or without. */
static void survey_others(tbn_ordering *ordering, node_survey *survey) {
    uint32_t *places = ordering->now.places;
    const size_t first = ordering->first_mention[survey->node];
    const size_t end = ordering->first_mention[survey->node + 1];
    size_t tested = end - first;
    /* Few lists have chosen a set as low as the mention's best. Those are found with no branch. */
    const mention *mentions = ordering->mentions + first;
    uint32_t *live = ordering->scratch, live_count = 0;
    for (uint32_t i = 0; i < end - first; i++) {
        live[live_count] = i;
        live_count += mentions[i].best <= ordering->now.choices[mentions[i].child];
    }
    for (uint32_t i = 0; i < live_count; i++) {
        const mention *in = &mentions[live[i]];
        const tbn_candidates *list = &ordering->lists[in->child];
        const uint32_t place = places[in->child], choice = ordering->now.choices[in->child];
        profile_step step = {.node = in->child, .early = choice, .late = choice};
        if (place < survey->from) {
            places[survey->node] = UINT32_MAX; /* which needs place 0 */
            for (uint32_t use = in->first; use < in[1].first && ordering->uses[use] < step.early;
                 use++, tested++)
                if (place_needed(places, list, ordering->uses[use]) <= place)
                    step.early = ordering->uses[use];
        } else if (tbn_family_has(tbn_candidates_family(list, choice), survey->node)) {
            places[survey->node] = NONE;
            step.late = first_fit(ordering, in->child, choice + 1);
        }
        if (step.early == step.late) continue;
        step.place = place + (place < survey->from);
        if (step.late == NONE) {
            survey->last = TBN_MIN(survey->last, step.place - 1);
            continue;
        }
        step.change = list->sets[step.late].value - list->sets[step.early].value;
        if (place < survey->from) survey->earlier -= step.change;
        ordering->steps[survey->count++] = step;
    }
    places[survey->node] = survey->from;
    ordering->problem->work += 5.0 * (double)tested;
}

/* The steps at which the node's own choice improves, down to sets worth `floor`. The step at the
 * first place has no `early` set, and its change means nothing. */
static void survey_own(tbn_ordering *ordering, node_survey *survey, tbn_value floor) {
    const tbn_candidates *list = &ordering->lists[survey->node];
    profile_step *later = NULL;
    uint32_t index = 0;
    survey->first = survey->last + 1;
    for (; index < list->count && list->sets[index].value >= floor; index++) {
        uint32_t place = place_needed(ordering->now.places, list, index);
        place -= place > survey->from;
        if (place >= survey->first) continue;
        if (later) later->change = list->sets[later->late].value - list->sets[index].value;
        later = &ordering->steps[survey->count++];
        *later = (profile_step){.place = place, .node = survey->node, .late = index};
        survey->first = place;
    }
    ordering->problem->work += 4.0 * index;
}

static node_survey take_survey(tbn_ordering *ordering, uint32_t node, bool gains_only) {
    const tbn_candidates *list = &ordering->lists[node];
    node_survey survey = {.node = node,
                          .from = ordering->now.places[node],
                          .last = ordering->problem->node_count - 1};
    survey_others(ordering, &survey);
    survey_own(ordering, &survey,
               gains_only ? list->sets[ordering->now.choices[node]].value - survey.earlier
                          : list->sets[list->count - 1].value);
    profile_step *steps = ordering->steps;
    for (uint32_t i = 1; i < survey.count; i++) {
        const profile_step moved = steps[i];
        uint32_t j = i;
        for (; j > 0 && steps[j - 1].place > moved.place; j--) steps[j] = steps[j - 1];
        steps[j] = moved;
    }
    ordering->problem->work += 100 + survey.count * (20 + 0.5 * survey.count);
    return survey;
}

/* One of the places with the highest total, each as likely as any other. Taking those that only
 * tie is how the search passes between equivalent graphs. */
static uint32_t best_place(const tbn_ordering *ordering, const node_survey *survey) {
    const profile_step *steps = ordering->steps;
    tbn_value total = 0, highest = 0;
    uint32_t ties = 0, best = 0;
    for (uint32_t place = survey->first, i = 0, end; place <= survey->last; place = end) {
        for (; i < survey->count && steps[i].place <= place; i++) total += steps[i].change;
        end = TBN_MIN(i < survey->count ? steps[i].place : NONE, survey->last + 1);
        if (ties > 0 && total < highest) continue;
        ties = (ties > 0 && total == highest ? ties : 0) + end - place;
        highest = total;
        const uint32_t drawn = tbn_random_below(&ordering->problem->random, ties);
        if (drawn < end - place) best = place + drawn;
    }
    return best;
}

static void move_to(tbn_ordering *ordering, const node_survey *survey, uint32_t to, bool forced) {
    tbn_arrangement *now = &ordering->now;
    const profile_step *steps = ordering->steps;
    const uint32_t from = survey->from, node = survey->node;
    const tbn_candidate *sets = ordering->lists[node].sets;
    uint32_t own = now->choices[node];
    tbn_value gain = 0;
    for (const profile_step *step = steps; step < steps + survey->count; step++) {
        if (step->node != node)
            gain += ((step->place <= to) - (step->place <= from)) * step->change;
        else if (step->place <= to)
            own = step->late;
    }
    const bool stir = forced || gain + sets[own].value > sets[now->choices[node]].value;
    for (const profile_step *step = steps; step < steps + survey->count; step++) {
        if (step->node == node || (step->place <= to) == (step->place <= from)) continue;
        if (stir) enqueue(ordering, step->node);
        choose(ordering, step->node, step->place <= to ? step->late : step->early, stir);
    }
    choose(ordering, node, own, stir);

    const uint32_t low = TBN_MIN(from, to), distance = TBN_MAX(from, to) - low;
    memmove(now->nodes + low + (to < from), now->nodes + low + (to > from),
            distance * sizeof *now->nodes);
    now->nodes[to] = node;
    renumber(now, low, low + distance + 1);
    ordering->problem->work += 0.6 * distance;
}

void tbn_ordering_settle(tbn_ordering *ordering) {
    while (ordering->queue_count > 0) {
        const uint32_t node = ordering->queue[ordering->queue_first];
        ordering->queue_first = (ordering->queue_first + 1) % ordering->problem->node_count;
        ordering->queue_count--;
        const node_survey survey = take_survey(ordering, node, true);
        move_to(ordering, &survey, best_place(ordering, &survey), false);
        ordering->queued[node] = false;
    }
}

uint32_t tbn_ordering_displace(tbn_ordering *ordering, uint32_t node) {
    const node_survey survey = take_survey(ordering, node, false);
    const profile_step *step =
        &ordering->steps[tbn_random_below(&ordering->problem->random, survey.count)];
    const uint32_t across = step->place - (step->place <= survey.from && step->place > 0);
    move_to(ordering, &survey, TBN_MIN(TBN_MAX(across, survey.first), survey.last), true);
    enqueue(ordering, node);
    const uint32_t drawn = tbn_random_below(&ordering->problem->random, ordering->queue_count);
    return ordering->queue[(ordering->queue_first + drawn) % ordering->problem->node_count];
}

void tbn_ordering_slide(tbn_ordering *ordering, uint32_t node, bool to_end) {
    tbn_arrangement *now = &ordering->now;
    const uint32_t count = ordering->problem->node_count, from = now->places[node];
    uint32_t *carried = ordering->scratch, *late = carried + count;
    memset(carried, 0, count * sizeof *carried);
    carried[node] = 1;
    const uint32_t first = to_end ? from : 0, end = to_end ? count : from + 1;
    for (uint32_t i = 0; i < end - first; i++) {
        const uint32_t child = now->nodes[to_end ? from + i : from - i];
        if (!to_end && !carried[child]) continue;
        const tbn_family family = tbn_ordering_family(ordering, child);
        for (uint32_t j = 0; j < family.parent_count; j++)
            carried[to_end ? child : family.parents[j]] |=
                carried[to_end ? family.parents[j] : child];
    }
    uint32_t early_end = first, late_count = 0;
    for (uint32_t place = first; place < end; place++) {
        const uint32_t other = now->nodes[place];
        if (carried[other] == to_end)
            late[late_count++] = other;
        else
            now->nodes[early_end++] = other;
    }
    memcpy(now->nodes + early_end, late, late_count * sizeof *late);
    renumber(now, first, end);
    ordering->problem->work += 8.0 * (end - first);
}
