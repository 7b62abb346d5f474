/* The probes of the second rules. While a flow keeps no queue of its own, it tries a larger window,
 * and keeps it if neither its RTT nor its loss rises by much. */

#define CP_EMPTY_NOISES CP_RATIO(3, 2)
#define CP_EMPTY_STEPS 6
#define CP_MOST_LOG_CHANGE CP_RATIO(6, 100)
#define CP_MOST_LOSS CP_RATIO(12, 100)
#define CP_FIRST_GAIN CP_RATIO(9, 8)
#define CP_LATER_GAIN CP_RATIO(14, 10)
#define CP_MOST_WASTE CP_RATIO(4, 10)
#define CP_LEAST_REST_STEPS 16
#define CP_MOST_REST_STEPS 64

/* The time in flight for each packet delivered. */
CP_INLINE cp_real cp_cost(cp_real rtt_us, cp_real acked, cp_real lost) {
    return cp_mul(rtt_us, cp_div(acked + lost + CP_ONE, acked + CP_ONE));
}

CP_INLINE void cp_begin_probe(struct cp_probe *probe, cp_real window, cp_real gain,
                              int64_t now_us) {
    probe->phase = CP_PROBING;
    probe->since_us = now_us;
    probe->window = window;
    probe->gain = gain + cp_div(CP_ONE, window);
    probe->worst_cost = probe->was_used = 0;
    probe->follows_win = probe->won > CP_ONE;
}

/* Of its own queue. The calm RTT is a mean, so jitter, noise and a rival's queue are none. */
CP_INLINE int cp_is_empty(const struct cp_step *step) {
    cp_real rtts = CP_CALM_RTTS + cp_mul(CP_EMPTY_NOISES, step->noise.size);
    return step->min_rtt_us <= cp_mul(rtts, step->calm.rtt_us) + CP_SLACK_US;
}

CP_INLINE void cp_judge(struct cp_step *step, int64_t now_us) {
    struct cp_probe *probe = &step->probe;
    cp_real waste = cp_div(cp_log(cp_div(probe->worst_cost, probe->usual_cost)), cp_log(probe->gain));
    probe->waste = cp_clip(waste, 0, CP_RATIO(3, 2));
    if (probe->was_used && waste < CP_MOST_WASTE) {
        probe->won = probe->gain;
        probe->rest_steps = 0;
        if (cp_is_empty(step)) {
            cp_begin_probe(probe, cp_mul(step->window, probe->won), CP_LATER_GAIN, now_us);
            return;
        }
    }
    probe->rest_steps = cp_clip(2 * probe->rest_steps, CP_LEAST_REST_STEPS, CP_MOST_REST_STEPS);
    probe->phase = CP_RESTING;
    probe->next_number = step->number + probe->rest_steps;
}

/* Begins or judges a probe, as a step that had ACKs ends. A drain cuts it short. */
CP_INLINE void cp_advance_probe(struct cp_step *step, int64_t now_us, int64_t step_us,
                                int64_t is_in_slow_start) {
    struct cp_probe *probe = &step->probe;
    if (is_in_slow_start || step->calm.phase != CP_STEADY) {
        probe->phase = CP_RESTING;
    } else if (probe->phase == CP_RESTING) {
        probe->empty_steps = cp_is_empty(step) ? probe->empty_steps + 1 : 0;
        if (probe->empty_steps < CP_EMPTY_STEPS || step->number < probe->next_number) return;
        cp_real acked = step->recent_acked, lost = step->recent_lost;
        if (lost > cp_mul(CP_MOST_LOSS, lost + acked)) return;
        if (step->is_unused || step->log_change > CP_MOST_LOG_CHANGE) return;
        probe->usual_cost = cp_cost(step->mean_rtt_us, acked, lost);
        cp_begin_probe(probe, step->window, CP_FIRST_GAIN, now_us);
    } else {
        cp_real cost = cp_cost(step->mean_rtt_us, step->acked, step->lost);
        probe->worst_cost = cp_max(probe->worst_cost, cost);
        probe->was_used |= step->peak_in_flight > probe->window;
        if (now_us < probe->since_us + cp_round_us(step->mean_rtt_us, step_us)) return;
        if (probe->phase == CP_JUDGING) {
            cp_judge(step, now_us);
            return;
        }
        probe->phase = CP_JUDGING;
        probe->since_us = now_us;
    }
}
