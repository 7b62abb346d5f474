/* A policy's step: what is tallied while it lasts, and the summary that features read. */

#define CP_BEST_RATE_STEPS 15
#define CP_LONG_BEST_RATE_STEPS 100
#define CP_FLOOR_RTT_STEPS 60
#define CP_RECENT CP_RATIO(1, 8)
#define CP_LONG CP_RATIO(1, 48)
/* `recent_rate` is kept times this, or rounding would show in it at a few packets a second. */
#define CP_RATE_SCALE (CP_SECOND_RULES ? 256 : 1)

struct cp_tally {
    int64_t acks, sent_bytes, acked_bytes, lost_bytes;
    int64_t largest_ack_bytes, peak_in_flight_bytes, min_rtt_us, last_ack_us;
    cp_real mean_rtt_us, rate; /* running means by bytes, as their sums could overflow */
    int64_t rtt_sum; /* up to CP_MOST. The second rules compare means, so they need exact ones */
};

CP_INLINE cp_real cp_calm_or(const struct cp_step *step, cp_real rtt_us) {
    return CP_SECOND_RULES && step->calm.rtt_us ? step->calm.rtt_us : rtt_us;
}

CP_INLINE cp_real cp_calm_rtt_us(const struct cp_step *step) {
    return CP_SECOND_RULES ? step->calm_or_base_rtt_us : step->base_rtt_us;
}

CP_INLINE int cp_is_roomy(const struct cp_step *step) {
    cp_real usable = CP_SECOND_RULES ? cp_mul(step->window, step->held) : step->window;
    return step->peak_in_flight < cp_half(usable);
}

CP_INLINE int64_t cp_step_length_us(const struct cp_step *step, const struct cp_signals *signals) {
    cp_real length_us = cp_mul(CP_STEP_RTTS, cp_calm_or(step, CP_WHOLE(signals->min_rtt_us)));
    if (CP_SECOND_RULES) length_us += 128; /* the most that rounding takes off a whole number */
    return cp_clip(length_us, CP_STEP_FLOOR_US, CP_STEP_CEILING_US) >> 32;
}

/* Starts a step, and gives the time at which it ends. */
CP_INLINE int64_t cp_begin(struct cp_tally *tally, const struct cp_step *step,
                           const struct cp_signals *signals) {
    tally->acks = tally->sent_bytes = tally->acked_bytes = tally->lost_bytes = 0;
    tally->largest_ack_bytes = tally->peak_in_flight_bytes = 0;
    tally->mean_rtt_us = tally->rate = tally->rtt_sum = 0;
    tally->min_rtt_us = CP_MAX_RTT_US;
    if (!signals->has_delivered) tally->last_ack_us = signals->now_us;
    return signals->now_us + cp_step_length_us(step, signals);
}

/* `bytes` is not 0. */
CP_INLINE void cp_count_ack(struct cp_tally *tally, const struct cp_signals *signals,
                            uint32_t bytes, cp_real rate) {
    tally->acks += 1;
    tally->acked_bytes += bytes;
    cp_real weight = (cp_real)(((uint64_t)bytes << 32) / (uint64_t)tally->acked_bytes);
    tally->mean_rtt_us += cp_mul(CP_WHOLE(signals->adjusted_rtt_us) - tally->mean_rtt_us, weight);
    if (CP_SECOND_RULES)
        tally->rtt_sum = cp_min(tally->rtt_sum + signals->adjusted_rtt_us * bytes, CP_MOST);
    tally->rate += cp_mul(rate - tally->rate, weight);
    tally->min_rtt_us = cp_min(tally->min_rtt_us, signals->adjusted_rtt_us);
    tally->largest_ack_bytes = cp_max(tally->largest_ack_bytes, bytes);
    tally->peak_in_flight_bytes =
        cp_max(tally->peak_in_flight_bytes, signals->in_flight_bytes + bytes);
    tally->last_ack_us = signals->now_us;
}

CP_INLINE cp_real cp_count_step(cp_real steps) { return cp_min(steps + CP_ONE, CP_MOST); }

#if CP_SECOND_RULES
CP_APART int cp_follow_path(struct cp_step *step, const struct cp_tally *tally,
                            const struct cp_signals *signals, int64_t is_in_slow_start) {
    if (!step || !tally || !signals) return 0;
    step->is_unused = cp_is_roomy(step) && signals->is_app_limited && !tally->lost_bytes;
    step->used_steps += 1 - step->is_unused;
    cp_average(&step->recent_unused, CP_WHOLE(step->is_unused), CP_RECENT);
    step->ended_phase = step->calm.phase;
    step->was_probing = step->probe.phase != CP_RESTING;
    step->probe.won = CP_ONE;
    if (tally->acks) {
        if (tally->rtt_sum < CP_MOST)
            step->mean_rtt_us = cp_div(tally->rtt_sum, tally->acked_bytes);
        cp_real mean_us = step->mean_rtt_us;
        cp_take_in(&step->calm, signals->now_us, mean_us);
        int64_t step_us = cp_step_length_us(step, signals);
        int is_sunk = cp_has_sunk(&step->calm, mean_us, step->window, step->lost);
        cp_advance(&step->calm, signals->now_us, mean_us, step_us, is_sunk);
        cp_hear(&step->noise, mean_us, !(step->ended_phase | step->was_probing));
        cp_advance_probe(step, signals->now_us, step_us, is_in_slow_start);
        cp_average(&step->recent_excess, cp_div(mean_us, step->calm.rtt_us) - CP_ONE, CP_RECENT);
        cp_average(&step->recent_spread, CP_ONE - cp_div(step->min_rtt_us, mean_us), CP_RECENT);
    }
    step->calm_or_base_rtt_us = cp_calm_or(step, step->base_rtt_us);
    return 0;
}
#endif

CP_INLINE void cp_remember(struct cp_step *step) {
    int64_t number = step->number, used = CP_SECOND_RULES ? step->used_steps : number;
    step->best_rate = cp_windowed_max(&step->best_rates, used, CP_BEST_RATE_STEPS, step->rate);
    step->long_best_rate =
        cp_windowed_max(&step->long_best_rates, used, CP_LONG_BEST_RATE_STEPS, step->rate);
    step->floor_rtt_us =
        cp_windowed_min(&step->floor_rtts, number, CP_FLOOR_RTT_STEPS, step->min_rtt_us);
    cp_real rate = CP_RATE_SCALE * step->rate;
    cp_average(&step->recent_rate, rate, CP_RECENT);
    if (step->recent_rate > 0) {
        cp_real deviation = cp_min(cp_abs(cp_div(rate, step->recent_rate) - CP_ONE), CP_ONE);
        cp_average(&step->rate_variation, deviation, CP_RECENT);
    }
    cp_average(&step->recent_log_change, step->log_change, CP_RECENT);
    cp_average(&step->recent_largest_ack, step->largest_ack, CP_RECENT);
    cp_average(&step->recent_acked, step->acked, CP_RECENT);
    cp_average(&step->recent_lost, step->lost, CP_RECENT);
    cp_average(&step->long_acked, step->acked, CP_LONG);
    cp_average(&step->long_lost, step->lost, CP_LONG);
    cp_real queue = cp_div(step->mean_rtt_us, step->base_rtt_us) - CP_ONE;
    cp_average(&step->recent_queue, queue, CP_RECENT);
    cp_average(&step->long_queue, queue, CP_LONG);
    step->peak_queue = cp_max(queue, cp_mul(step->peak_queue, CP_ONE - CP_LONG));
    step->steps_since_loss = cp_count_step(step->steps_since_loss);
    if (step->lost > 0) {
        step->steps_since_loss = 0;
        step->queue_at_loss = queue;
        step->window_at_loss = step->window;
    }
    cp_real drained_us = cp_mul(CP_RATIO(105, 100), step->base_rtt_us) + CP_WHOLE(1000);
    step->steps_since_drained =
        step->min_rtt_us <= drained_us ? 0 : cp_count_step(step->steps_since_drained);
}

CP_APART int cp_summarise(struct cp_step *step, const struct cp_tally *tally, cp_real window,
                          const struct cp_signals *signals, int64_t is_in_slow_start) {
    if (!step || !tally || !signals) return 0;
    step->number += 1;
    step->sent = cp_packets(signals, tally->sent_bytes);
    step->acked = cp_packets(signals, tally->acked_bytes);
    step->lost = cp_packets(signals, tally->lost_bytes);
    step->window = window;
    step->in_flight = cp_packets(signals, signals->in_flight_bytes);
    step->peak_in_flight =
        cp_max(cp_packets(signals, tally->peak_in_flight_bytes), step->in_flight);
    step->largest_ack = cp_packets(signals, tally->largest_ack_bytes);
    step->silence_us = CP_WHOLE(cp_min(signals->now_us - tally->last_ack_us, CP_MOST >> 32));
    step->base_rtt_us = CP_WHOLE(signals->min_rtt_us);
    step->previous_rtt_us = step->number > 1 ? step->last_rtt_us : step->base_rtt_us;
    step->last_rtt_us = CP_WHOLE(signals->adjusted_rtt_us);
    step->rate = tally->rate;
    step->mean_rtt_us = tally->acks ? tally->mean_rtt_us : step->last_rtt_us;
    step->min_rtt_us = tally->acks ? CP_WHOLE(tally->min_rtt_us) : step->last_rtt_us;
#if CP_SECOND_RULES
    cp_follow_path(step, tally, signals, is_in_slow_start);
#else
    (void)is_in_slow_start;
#endif
    cp_remember(step);
    return 0;
}

/* ln(top / bottom), held within 3 of 0; 0 if both are 0. */
CP_APART cp_real cp_log_ratio(cp_real top, cp_real bottom) {
    if (top == bottom) return 0;
    return cp_clip(cp_log(cp_div(top, bottom)), CP_WHOLE(-3), CP_WHOLE(3));
}
