/* The calm RTT of the second rules: the least mean RTT of a step, since the flow last drained its
 * own queue. The next drain comes a period after the calmest step. */

#define CP_LEAST_PERIOD_US 2000000
/* The period doubles until it holds this many steps, so that unlike flows stay in phase. */
#define CP_LEAST_PERIOD_STEPS 24
/* A drain keeps this share of what the calm path holds, but at least that share of the window. */
#define CP_KEPT CP_RATIO(8, 10)
#define CP_LEAST_KEPT CP_RATIO(1, 2)
#define CP_DRAIN_STEPS 2
/* A drain comes early after so many steps with this many times the RTT that the last one met. */
#define CP_HIGH_STEPS 5
#define CP_HIGH_RTTS CP_RATIO(3, 2)
/* And once the window has been cut to this share, with no loss and no return to the calm RTT.
 * But not if drains move the RTT this much: a crowd that drains together must stay in phase. */
#define CP_SUNK_SHARE CP_RATIO(7, 10)
#define CP_SUNK_RESPONSE CP_RATIO(3, 10)
/* An RTT is calm within this factor of the calm one, and this much more. */
#define CP_CALM_RTTS CP_RATIO(105, 100)
#define CP_SLACK_US CP_WHOLE(1000)
#define CP_NEW_WEIGHT CP_RATIO(1, 2)
#define CP_MOST_RESPONSE CP_RATIO(3, 2)
#define CP_STALL_FACTOR 4
#define CP_STALL_US CP_WHOLE(250000)

enum { CP_STEADY, CP_DRAINING, CP_WATCHING };

struct cp_calm {
    cp_real rtt_us; /* 0 until a step has had an ACK, and always under the first rules */
    cp_real least_rtt_us, change, variation, response, kept, before_rtt_us, drained_rtt_us;
    cp_real uncut_window; /* the largest since the last drain, loss or calm step */
    int64_t phase, since_us, high_steps, calmest_us;
};

CP_INLINE void cp_start_calm(struct cp_calm *calm, const struct cp_signals *signals) {
    calm->calmest_us = signals->now_us;
    calm->before_rtt_us = CP_WHOLE(signals->min_rtt_us);
}

/* Of a step that had ACKs. */
CP_INLINE void cp_take_in(struct cp_calm *calm, int64_t now_us, cp_real mean_rtt_us) {
    if (!calm->rtt_us) { /* the first packets may have waited out a stall */
        calm->rtt_us = cp_min(mean_rtt_us, CP_STALL_FACTOR * calm->before_rtt_us + CP_STALL_US);
        calm->least_rtt_us = calm->drained_rtt_us = calm->rtt_us;
    }
    if (mean_rtt_us < calm->drained_rtt_us) {
        calm->drained_rtt_us = mean_rtt_us;
        calm->calmest_us = now_us;
    }
    calm->rtt_us = cp_min(calm->rtt_us, mean_rtt_us);
    calm->least_rtt_us = cp_min(calm->least_rtt_us, mean_rtt_us);
}

/* Whether cuts have failed to end a queue, which then may be none of the flow's own. */
CP_APART int cp_has_sunk(struct cp_calm *calm, cp_real mean_rtt_us, cp_real window, cp_real lost) {
    if (!calm) return 0;
    int is_calm = mean_rtt_us < cp_mul(CP_CALM_RTTS, calm->rtt_us) + CP_SLACK_US;
    if (calm->phase != CP_STEADY || lost > 0 || is_calm) calm->uncut_window = window;
    calm->uncut_window = cp_max(calm->uncut_window, window);
    return window < cp_mul(CP_SUNK_SHARE, calm->uncut_window) && calm->response < CP_SUNK_RESPONSE;
}

CP_INLINE int64_t cp_period_us(int64_t step_us) {
    uint64_t periods = (uint64_t)(CP_LEAST_PERIOD_STEPS * step_us - 1) / CP_LEAST_PERIOD_US;
    return (int64_t)CP_LEAST_PERIOD_US << cp_bits((int64_t)periods);
}

/* Half a step short of an RTT, since steps end only now and then. */
CP_INLINE int64_t cp_round_us(cp_real mean_rtt_us, int64_t step_us) {
    cp_real half_step_us = cp_half(CP_WHOLE(step_us));
    return cp_max(mean_rtt_us - half_step_us, half_step_us) >> 32;
}

/* Begins or ends a drain, as a step that had ACKs ends. */
CP_INLINE void cp_advance(struct cp_calm *calm, int64_t now_us, cp_real mean_rtt_us,
                          int64_t step_us, int is_sunk) {
    int64_t past_round_us = now_us - calm->since_us - cp_round_us(mean_rtt_us, step_us);
    if (calm->phase == CP_STEADY) {
        cp_real high_us = cp_mul(CP_HIGH_RTTS, cp_max(calm->rtt_us, calm->before_rtt_us));
        calm->high_steps = mean_rtt_us > high_us ? calm->high_steps + 1 : 0;
        int is_due = now_us >= calm->calmest_us + cp_period_us(step_us);
        if (!is_due && calm->high_steps < CP_HIGH_STEPS && !is_sunk) return;
        calm->phase = CP_DRAINING;
        calm->high_steps = 0;
        calm->since_us = calm->calmest_us = now_us;
        calm->before_rtt_us = calm->drained_rtt_us = mean_rtt_us;
        calm->kept = cp_max(cp_mul(CP_KEPT, cp_div(calm->rtt_us, mean_rtt_us)), CP_LEAST_KEPT);
    } else if (calm->phase == CP_DRAINING) {
        if (past_round_us < (CP_DRAIN_STEPS - 1) * step_us) return;
        calm->phase = CP_WATCHING;
        calm->since_us = now_us;
    } else if (past_round_us >= 0) {
        calm->phase = CP_STEADY;
        calm->change = cp_log(cp_div(calm->drained_rtt_us, calm->rtt_us));
        cp_average(&calm->variation, cp_abs(calm->change), cp_half(CP_NEW_WEIGHT));
        cp_real fall = cp_log(cp_div(calm->drained_rtt_us, calm->before_rtt_us));
        cp_real response = cp_min(cp_div(fall, cp_log(calm->kept)), CP_MOST_RESPONSE);
        cp_average(&calm->response, response, CP_NEW_WEIGHT);
        calm->rtt_us = calm->drained_rtt_us;
    }
}
