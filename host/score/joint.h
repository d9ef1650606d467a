/* The entropy of many columns together, summed on the device, so that no cell is ever listed. */
#ifndef TBN_SCORE_JOINT_H
#define TBN_SCORE_JOINT_H

#include <tallybn/info.h>

/* The columns are distinct, and there is at least one (info.c). */
TBN_MUST_CHECK tbn_status tbn_info_joint_entropy(tbn_info *info, tbn_set set, double *entropy);

#endif
