/* The features of a step, each by its name and its version. */

#define CP_FEATURE(name, version) \
    CP_INLINE cp_real cp_feature_##name##_##version(const struct cp_step *step)

/* Queueing delay over the base RTT, on a scale that shows 2% as well as 1,000%. */
CP_APART cp_real cp_queue_scale(cp_real queue) {
    return cp_half(cp_log1p(16 * cp_clip(queue, 0, CP_WHOLE(30))));
}

CP_INLINE cp_real cp_queue_of(const struct cp_step *step, cp_real rtt_us) {
    return cp_queue_scale(cp_div(rtt_us, step->base_rtt_us) - CP_ONE);
}

CP_INLINE cp_real cp_ratio_scale(int gain, cp_real top, cp_real bottom) {
    return cp_half(cp_asinh(gain * cp_log_ratio(top, bottom)));
}

CP_INLINE cp_real cp_count_scale(cp_real count, int most) {
    return cp_half(cp_log1p(cp_min(count, CP_WHOLE(most))));
}

CP_INLINE cp_real cp_loss_scale(cp_real lost, cp_real acked) {
    return cp_half(cp_log1p(100 * cp_div(lost, lost + acked + CP_RATIO(1, 1000000000))));
}

/* Beyond 128 packets it grows as a fourth root, so that vast windows look like familiar ones. */
CP_INLINE cp_real cp_tempered(cp_real packets) {
    return cp_min(packets, 128 * cp_exp(cp_log(packets >> 7) >> 2));
}

/* Of the share of `packets` that waits in a queue. */
CP_INLINE cp_real cp_backlog_scale(cp_real packets, cp_real empty_rtt_us, cp_real rtt_us) {
    cp_real share = cp_max(CP_ONE - cp_div(empty_rtt_us, rtt_us), 0);
    return cp_count_scale(cp_mul(packets, share), 1000) - CP_ONE;
}

/* Of the RTT. */
CP_FEATURE(queue_mean, 1) { return cp_queue_of(step, step->mean_rtt_us); }
CP_FEATURE(queue_min, 1) { return cp_queue_of(step, step->min_rtt_us); }
CP_FEATURE(queue_floor, 1) { return cp_queue_of(step, step->floor_rtt_us); }
CP_FEATURE(queue_recent, 1) { return cp_queue_scale(step->recent_queue); }
CP_FEATURE(queue_long, 1) { return cp_queue_scale(step->long_queue); }
CP_FEATURE(queue_peak, 1) { return cp_queue_scale(step->peak_queue); }
CP_FEATURE(rtt_trend, 1) { return cp_ratio_scale(16, step->last_rtt_us, step->previous_rtt_us); }
CP_FEATURE(backlog, 1) {
    return cp_backlog_scale(step->in_flight, step->base_rtt_us, step->min_rtt_us);
}
CP_FEATURE(since_drained, 1) { return cp_count_scale(step->steps_since_drained, 100); }
CP_FEATURE(base_rtt, 1) {
    cp_real rtt_us = cp_clip(step->base_rtt_us, CP_WHOLE(5000), CP_WHOLE(400000));
    return cp_log_ratio(rtt_us, CP_WHOLE(60000));
}
CP_FEATURE(silence, 1) {
    return cp_log1p(cp_min(cp_div(step->silence_us, step->base_rtt_us), CP_WHOLE(20)));
}

/* Of the delivery rate. */
CP_FEATURE(acked_to_sent, 1) {
    return cp_ratio_scale(4, step->acked + CP_ONE, step->sent + CP_ONE);
}
CP_FEATURE(rate_to_best, 1) { return cp_ratio_scale(8, step->rate, step->best_rate); }
CP_FEATURE(rate_to_recent, 1) {
    return cp_ratio_scale(4, CP_RATE_SCALE * step->rate, step->recent_rate);
}
CP_FEATURE(best_to_long_best, 1) {
    return cp_ratio_scale(4, step->best_rate, step->long_best_rate);
}
CP_FEATURE(rate_variation, 1) { return 2 * cp_sqrt(step->rate_variation); }
CP_FEATURE(best_rate, 1) {
    return cp_half(cp_log(cp_clip(1000 * step->best_rate, CP_RATIO(2, 100), CP_WHOLE(16))));
}
CP_FEATURE(ack_burst, 1) {
    cp_real share = cp_div(step->recent_largest_ack, step->recent_acked + CP_ONE);
    return cp_log1p(8 * cp_min(share, CP_ONE));
}

/* Of packet loss. */
CP_FEATURE(loss_share, 1) { return cp_loss_scale(step->lost, step->acked); }
CP_FEATURE(loss_recent, 1) { return cp_loss_scale(step->recent_lost, step->recent_acked); }
CP_FEATURE(loss_long, 1) { return cp_loss_scale(step->long_lost, step->long_acked); }
CP_FEATURE(since_loss, 1) { return cp_count_scale(step->steps_since_loss, 100) - CP_ONE; }
CP_FEATURE(queue_at_loss, 1) { return cp_queue_scale(step->queue_at_loss); }
CP_FEATURE(window_to_loss, 1) {
    return step->window_at_loss ? cp_ratio_scale(8, step->window, step->window_at_loss) : 0;
}

/* Of the window, and of the policy's own actions. */
CP_FEATURE(window, 1) { return cp_half(cp_log(cp_min(step->window, CP_WHOLE(2048)) >> 6)); }
CP_FEATURE(window_use, 1) {
    return 2 * cp_min(cp_div(step->in_flight, step->window), CP_WHOLE(2)) - CP_WHOLE(2);
}
CP_FEATURE(window_to_bdp, 1) {
    return cp_ratio_scale(4, step->window, cp_mul(step->best_rate, step->base_rtt_us));
}
CP_FEATURE(last_change, 1) { return cp_half(cp_asinh(16 * step->log_change)); }
CP_FEATURE(recent_change, 1) { return cp_half(cp_asinh(32 * step->recent_log_change)); }
CP_FEATURE(age, 1) { return cp_half(cp_log(CP_WHOLE(cp_min(step->number, 64)))) - CP_ONE; }
CP_FEATURE(tempered_window, 1001) { return cp_log(cp_tempered(step->window) >> 5); }
CP_FEATURE(unused, 1001) { return 2 * step->recent_unused; }
CP_FEATURE(aim, 1001) {
    (void)step;
    return CP_WHOLE(CP_PUTS_THROUGHPUT_FIRST);
}

/* Of the RTT against the calm RTT. */
CP_FEATURE(excess_mean, 1001) {
    return cp_queue_scale(cp_div(step->mean_rtt_us, cp_calm_rtt_us(step)) - CP_ONE);
}
CP_FEATURE(excess_last, 1001) { return cp_ratio_scale(8, step->last_rtt_us, cp_calm_rtt_us(step)); }
CP_FEATURE(excess_recent, 1001) { return cp_queue_scale(step->recent_excess); }
CP_FEATURE(excess_backlog, 1001) {
    return cp_backlog_scale(cp_tempered(step->in_flight), cp_calm_rtt_us(step), step->mean_rtt_us);
}
CP_FEATURE(least_backlog, 1001) {
    return cp_backlog_scale(cp_tempered(step->in_flight), step->base_rtt_us, step->min_rtt_us);
}
CP_FEATURE(step_spread, 1001) { return cp_queue_scale(step->recent_spread); }
CP_FEATURE(calm_rtt, 1001) { return cp_half(cp_log_ratio(cp_calm_rtt_us(step), CP_WHOLE(40000))); }
CP_FEATURE(calm_rise, 1001) {
    cp_real rise = cp_div(step->calm.rtt_us + CP_ONE, step->calm.least_rtt_us + CP_ONE);
    return cp_queue_scale(rise - CP_ONE);
}
CP_FEATURE(calm_change, 1001) { return cp_half(cp_asinh(16 * step->calm.change)); }
CP_FEATURE(calm_variation, 1001) { return cp_queue_scale(2 * step->calm.variation); }
CP_FEATURE(drain_response, 1001) { return 2 * step->calm.response; }
CP_FEATURE(draining, 1001) { return CP_WHOLE(step->ended_phase != CP_STEADY); }
CP_FEATURE(probing, 1001) { return CP_WHOLE(step->was_probing); }
CP_FEATURE(probe_waste, 1001) { return step->probe.waste; }
CP_FEATURE(window_to_path, 1001) {
    return cp_ratio_scale(4, step->window, cp_mul(step->best_rate, cp_calm_rtt_us(step)));
}
