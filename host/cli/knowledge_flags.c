/* The flags that say what is known of a graph, which learn and parent-sets share. */
#include "cli/knowledge_flags.h"

#include <stdlib.h>
#include <string.h>

static tbn_knowledge settings;
static tbn_strings required, forbidden, priors, tier_lists;

static void init(void) {
    settings.max_parents = TBN_ANY_PARENT_COUNT;
}

static tbn_flag flags[] = {
    TBN_FLAG("max-parents", "K", &settings.max_parents,
             "the most parents that a node may have (default: no limit)"),
    TBN_FLAG("require", "ARC", &required,
             "an arc that must be there, as 'A->B', or a CSV file with the columns from and to; "
             "may be repeated"),
    TBN_FLAG("forbid", "ARC", &forbidden,
             "an arc that must not be there, given likewise; * stands for every node"),
    TBN_FLAG("tier", "A,B", &tier_lists,
             "the columns of one tier; repeat it, earliest first, and no arc runs back to an "
             "earlier tier"),
    TBN_FLAG("arc-penalty", "NATS", &settings.arc_penalty, "a prior cost of each arc (default: 0)"),
    TBN_FLAG("arc-prior", "ARC=P", &priors,
             "an arc's prior probability, as 'A->B=0.9', or a CSV file with the columns from, to "
             "and probability; may be repeated"),
    TBN_FLAG("interventions", "COLUMN", &settings.interventions,
             "the column that says which variable was set by experiment in each row, by name or "
             "by number from 1; empty, 0 or none for an observation"),
    {0}};

const tbn_flag_group tbn_knowledge_flags = {"What you know", flags, init};

/* Zeroed memory that lasts until tbn_cli_knowledge_release, or NULL. */
static void *borrow(tbn_cli_knowledge *known, size_t size) {
    struct tbn_block *block = calloc(1, sizeof *block + size);
    if (!block) return NULL;
    block->next = known->blocks;
    known->blocks = block;
    return block + 1;
}

/* A copy of the text without the blanks around it, or NULL. */
static char *borrow_name(tbn_cli_knowledge *known, const char *text, size_t length) {
    for (; length > 0 && *text == ' '; length--) text++;
    while (length > 0 && text[length - 1] == ' ') length--;
    char *name = borrow(known, length + 1);
    return name ? memcpy(name, text, length) : NULL;
}

typedef struct rule_keeper {
    tbn_cli *cli;
    tbn_cli_knowledge *known;
} rule_keeper;

static tbn_status keep_rule(void *data, const tbn_arc_rule *rule) {
    const rule_keeper *keeper = data;
    tbn_cli_knowledge *known = keeper->known;
    tbn_arc_rule kept = *rule;
    if (rule->from) kept.from = borrow_name(known, rule->from, strlen(rule->from));
    if (rule->to) kept.to = borrow_name(known, rule->to, strlen(rule->to));
    if (!kept.from != !rule->from || !kept.to != !rule->to) return tbn_cli_no_memory(keeper->cli);
    const size_t count = known->knowledge.rule_count;
    if ((count & (count - 1)) == 0) {
        tbn_arc_rule *rules = reallocarray(known->rules, 2 * count + 1, sizeof *rules);
        if (!rules) return tbn_cli_no_memory(keeper->cli);
        known->knowledge.rules = known->rules = rules;
    }
    known->rules[known->knowledge.rule_count++] = kept;
    return TBN_OK;
}

static tbn_status add_rules(tbn_cli *cli, tbn_cli_knowledge *known, tbn_strings texts,
                            double probability) {
    rule_keeper keeper = {cli, known};
    for (size_t i = 0; i < texts.count; i++)
        TBN_TRY(tbn_arc_rules_read(cli->context, texts.items[i], probability, keep_rule, &keeper));
    return TBN_OK;
}

/* Splits at the commas that are not within the name of a column. */
static tbn_status split_tier(tbn_cli *cli, tbn_cli_knowledge *known, const char *list,
                             tbn_strings *tier) {
    const char **names = borrow(known, (strlen(list) + 1) * sizeof *names);
    if (!names) return tbn_cli_no_memory(cli);
    tier->items = names;
    for (const char *rest = list;; rest++) {
        size_t length = strcspn(rest, ",");
        for (uint32_t column = 0; column < tbn_table_column_count(cli->table); column++) {
            const char *name = tbn_table_column_name(cli->table, column);
            const size_t size = strlen(name);
            if (size > length && !strncmp(rest, name, size) && (!rest[size] || rest[size] == ','))
                length = size;
        }
        if (!(names[tier->count++] = borrow_name(known, rest, length)))
            return tbn_cli_no_memory(cli);
        rest += length;
        if (!*rest) return TBN_OK;
    }
}

static tbn_status add_tiers(tbn_cli *cli, tbn_cli_knowledge *known) {
    tbn_strings *tiers = borrow(known, tier_lists.count * sizeof *tiers);
    if (!tiers) return tbn_cli_no_memory(cli);
    for (size_t i = 0; i < tier_lists.count; i++)
        TBN_TRY(split_tier(cli, known, tier_lists.items[i], &tiers[i]));
    known->knowledge.tiers = tiers;
    known->knowledge.tier_count = tier_lists.count;
    return TBN_OK;
}

tbn_status tbn_cli_read_with_knowledge(tbn_cli *cli, tbn_read_options *options,
                                       tbn_cli_knowledge *known) {
    *known = (tbn_cli_knowledge){.knowledge = settings};
    TBN_TRY(add_rules(cli, known, required, 1));
    TBN_TRY(add_rules(cli, known, forbidden, 0));
    TBN_TRY(add_rules(cli, known, priors, TBN_OWN_PROBABILITY));
    options->interventions = settings.interventions;
    TBN_TRY(tbn_cli_read_table(cli, cli->operands[0], options));
    return add_tiers(cli, known);
}

void tbn_cli_knowledge_release(tbn_cli_knowledge *known) {
    free(known->rules);
    for (struct tbn_block *next; known->blocks; known->blocks = next) {
        next = known->blocks->next;
        free(known->blocks);
    }
}
