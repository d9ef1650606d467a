/* Sharing work among processes, on one machine or many. The library has no transport of its own:
 * tallybn-mpi gives it MPI's, and any other will do. docs/devices.md says what is shared. */
#ifndef TALLYBN_TEAM_H
#define TALLYBN_TEAM_H

#include <tallybn/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_team {
    uint32_t member;       /* this process, from 0 */
    uint32_t member_count; /* all on machines of one architecture */
    /* Every member calls this in step. It copies the `size` bytes of member `from` over those of
     * all the others. Any status but TBN_OK fails the call that is in progress. */
    tbn_status (*broadcast)(void *data, uint32_t from, void *bytes, size_t size);
    void *data;
} tbn_team;

/* Makes the context a member of a team, which is copied. All members must then make the same calls
 * on the same data. Where a call has numbered tasks, member m takes tasks m, m + member_count and
 * so on, and every member gets the result that one process would have got. Only member 0 writes
 * files: for the others tbn_output_open discards the text. If a call fails or is cancelled for one
 * member, the others may wait for it in `broadcast`, which is where they must be stopped. */
TBN_API TBN_MUST_CHECK tbn_status tbn_team_join(tbn_context *context, const tbn_team *team);

#ifdef __cplusplus
}
#endif
#endif
