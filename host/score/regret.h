/* The regret of the multinomial: the penalty of the scores fnml and qnml. */
#ifndef TBN_SCORE_REGRET_H
#define TBN_SCORE_REGRET_H

#include <stdint.h>

/* ln C(n, k), where C(n, k) sums the maximum likelihood over all sequences of n draws from k
 * states. `k` is whole, from 1 to 1e300. Within 1e-14 relative, and the same bits on every CPU.
 * Cost: about 0.1 us up to 50 states and 1 us beyond, whatever n is. */
double tbn_log_regret(uint64_t n, double k);

#endif
