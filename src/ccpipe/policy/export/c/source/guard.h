/* Bounds on a policy's window. They hold whatever the network answers. */

#define CP_MAX_FACTOR 2
#define CP_HEAVY_LOSS CP_RATIO(2, 10)
#define CP_HEAVY_LOSS_PACKETS CP_WHOLE(2)
#define CP_QUIET_STEPS CP_WHOLE(3)
/* The window is at most CP_FREE_PACKETS plus this many times what the path was seen to hold. */
#define CP_MAX_BDPS 12
#define CP_FREE_PACKETS CP_WHOLE(32)
#define CP_MIN_BDP_RTT_US CP_WHOLE(25000)
#define CP_MAX_CALM_RISE 4
#define CP_HARMLESS_RTTS CP_RATIO(3, 2)

/* `wanted`, in packets, as far as is safe. */
CP_APART cp_real cp_bounded_window(const struct cp_step *step, cp_real window, cp_real wanted) {
    if (!step) return CP_MIN_WINDOW;
    /* The next message may need an unused window, which does no harm unless a queue stands. */
    if (CP_SECOND_RULES && step->is_unused &&
        step->min_rtt_us < cp_mul(CP_HARMLESS_RTTS, step->calm.least_rtt_us))
        return window;
    cp_real rtt_us = cp_calm_rtt_us(step);
    if (CP_SECOND_RULES && step->calm.rtt_us) /* a flood would raise its own limit */
        rtt_us = cp_min(rtt_us, CP_MAX_CALM_RISE * step->calm.least_rtt_us);
    rtt_us = cp_max(rtt_us, CP_MIN_BDP_RTT_US);
    cp_real limit = CP_FREE_PACKETS + cp_mul(CP_MAX_BDPS * step->long_best_rate, rtt_us);
    limit = cp_min(limit, CP_MAX_FACTOR * window + CP_FREE_PACKETS);
    if (cp_is_roomy(step)) /* an unused window has proved nothing */
        limit = cp_min(limit, window);
    if (step->silence_us > 4 * step->last_rtt_us + CP_WHOLE(250000)) /* nor one with no answer */
        limit = cp_min(limit, window);
    cp_real loss = cp_div(step->recent_lost, step->recent_lost + step->recent_acked);
    int is_over = CP_SECOND_RULES && step->steps_since_loss >= CP_QUIET_STEPS;
    if (loss > CP_HEAVY_LOSS && step->recent_lost > CP_HEAVY_LOSS_PACKETS && !is_over) {
        cp_real share = cp_div(step->acked + CP_ONE, step->acked + step->lost + CP_ONE);
        limit = cp_min(limit, cp_mul(window, share));
    }
    return cp_max(cp_min(wanted, limit), CP_MIN_WINDOW);
}
