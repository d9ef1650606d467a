/* The lines of a list of arcs, for the readers of graphs and of rules. */
#ifndef TBN_IO_ARCS_H
#define TBN_IO_ARCS_H

#include "io/draft.h"

/* Its texts point into the list's. */
typedef struct tbn_arc_line {
    size_t line;
    const char *from, *to;
    const char *probability; /* NULL unless it was asked for */
} tbn_arc_line;

typedef struct tbn_arc_list {
    bool with_probability;
    const char *expected; /* a sentence for a line that is no arc, on what the file should be */
    tbn_status (*take)(void *data, const tbn_arc_line *arc);
    void *data;
} tbn_arc_list;

/* Passes each arc to `list->take`. The other arguments are those of a tbn_model_reader. */
TBN_MUST_CHECK tbn_status tbn_arc_list_read(tbn_draft *draft, char *text, size_t size,
                                            const tbn_arc_list *list);

#endif
