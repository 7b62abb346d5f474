/* The rate that spreads a window's packets over time (RFC 9002, section 7.7). */

#define CP_PACING_GAIN_MILLIONTHS 1250000
#define CP_SLOW_START_GAIN_MILLIONTHS 2000000
/* Under the second rules, the RTT that sets the pace is at most this many times the latest or the
 * calm one, and this much more. It is also at most 1.5 times the greater of the two. */
#define CP_PACING_RTTS 3
#define CP_PACING_SLACK_US 150000

struct cp_pacer {
    uint64_t bytes_per_s; /* never 0 */
    int64_t next_us;      /* about when the next packet may leave */
    int64_t is_in_slow_start;
};

/* A longer silence is none that the path explains. */
CP_INLINE cp_real cp_patience_us(const struct cp_step *step) {
    cp_real calm_us = cp_calm_or(step, step->calm.before_rtt_us);
    return CP_PACING_RTTS * calm_us + CP_WHOLE(CP_PACING_SLACK_US);
}

CP_INLINE void cp_set_rate(struct cp_pacer *pacer, uint64_t window_bytes, const struct cp_step *step,
                           const struct cp_signals *signals) {
    int64_t rtt_us = signals->smoothed_rtt_us;
    uint64_t gain = CP_PACING_GAIN_MILLIONTHS;
    if (CP_SECOND_RULES) {
        cp_real calm_us = cp_calm_or(step, step->calm.before_rtt_us);
        cp_real latest_us = CP_WHOLE(signals->latest_rtt_us), greater_us = cp_max(latest_us, calm_us);
        cp_real most_us = CP_PACING_RTTS * cp_min(latest_us, calm_us);
        rtt_us = cp_min(rtt_us, (most_us >> 32) + CP_PACING_SLACK_US);
        rtt_us = cp_min(rtt_us, (greater_us + cp_half(greater_us)) >> 32);
        if (pacer->is_in_slow_start) gain = CP_SLOW_START_GAIN_MILLIONTHS;
    }
    pacer->bytes_per_s = (gain * window_bytes + (uint64_t)rtt_us - 1) / (uint64_t)rtt_us;
}

CP_INLINE void cp_spend(struct cp_pacer *pacer, const struct cp_signals *signals, uint32_t bytes) {
    uint64_t counted_bytes = (uint64_t)cp_min(bytes, signals->packet_bytes);
    pacer->next_us = signals->now_us + (int64_t)(counted_bytes * 1000000 / pacer->bytes_per_s);
}
