#include <tallybn/score.h>

#include "score/value.h"

void tbn_total_add(tbn_total *total, const double *scores, size_t count) {
    tbn_value sum;
    memcpy(&sum, total->fixed, sizeof sum);
    for (size_t i = 0; i < count; i++) {
        if (fabs(scores[i]) < TBN_VALUE_MAX_NATS)
            sum += tbn_value_from_nats(scores[i]);
        else
            total->overflow += scores[i];
    }
    if (sum > 0 ? sum >> 110 != 0 : -sum >> 110 != 0) { /* well before the sum could wrap */
        total->overflow += (double)sum / (double)TBN_VALUE_ONE;
        sum = 0;
    }
    memcpy(total->fixed, &sum, sizeof sum);
}

double tbn_total_value(const tbn_total *total) {
    tbn_value sum;
    memcpy(&sum, total->fixed, sizeof sum);
    return (double)sum / (double)TBN_VALUE_ONE + total->overflow;
}
