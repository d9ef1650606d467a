/* What a user may have meant by a name or a label that matches nothing. */
#ifndef TBN_TABLE_SPELLING_H
#define TBN_TABLE_SPELLING_H

#include "base/context.h"
#include "table/dictionary.h"

/* The known text that is closest to `text`, if it differs only in case and a slip or two. Else
 * NULL. */
const char *tbn_near_miss(const tbn_dictionary *known, const char *text);

/* TBN_ERROR_INPUT, with a message that offers the near miss among `names`. */
TBN_MUST_CHECK tbn_status tbn_fail_unknown_column(tbn_context *context, const tbn_dictionary *names,
                                                  const char *name);

#endif
