/* Bounds on a policy's window. They hold whatever the network answers. */

#define CP_MAX_FACTOR 2
#define CP_HEAVY_LOSS CP_RATIO(2, 10)
#define CP_HEAVY_LOSS_PACKETS CP_WHOLE(2)
#define CP_QUIET_STEPS CP_WHOLE(3)
/* Under the second rules this share is heavy too, if it lasts. */
#define CP_LASTING_LOSS CP_RATIO(15, 100)
#define CP_LASTING_LOSS_PACKETS CP_RATIO(1, 10)
/* The window is at most CP_FREE_PACKETS plus this many times what the path was seen to hold. */
#define CP_MAX_BDPS 12
#define CP_FREE_PACKETS CP_WHOLE(32)
#define CP_MIN_BDP_RTT_US CP_WHOLE(25000)
#define CP_MAX_CALM_RISE 4
#define CP_HARMLESS_RTTS CP_RATIO(3, 2)
/* The calm RTT is the least of many steps, so noise alone may put the RTT this far above it. */
#define CP_NOISES 12
/* Delay is another's if drains have left this many times the least RTT, and moved it this little. */
#define CP_FOREIGN_RTTS CP_RATIO(12, 10)
#define CP_FOREIGN_RESPONSE CP_RATIO(4, 10)

/* While probes win, or where a smaller window would shorten no delay. */
CP_APART int cp_refuses_cut(const struct cp_step *step) {
    if (!step) return 0;
    if (step->probe.phase != CP_RESTING && step->probe.follows_win) return 1;
    if (step->lost > 0) return 0;
    const struct cp_calm *calm = &step->calm;
    cp_real band = CP_NOISES * step->noise.size, rtts = cp_mul(CP_ONE + band, CP_ONE + band);
    if (step->recent_excess < band && step->mean_rtt_us < cp_mul(rtts, calm->rtt_us)) return 1;
    int has_risen = calm->rtt_us > cp_mul(CP_FOREIGN_RTTS, calm->least_rtt_us) + CP_SLACK_US;
    return has_risen && calm->response < CP_FOREIGN_RESPONSE;
}

CP_APART int cp_is_loss_heavy(const struct cp_step *step) {
    if (!step) return 0;
    cp_real loss = cp_div(step->recent_lost, step->recent_lost + step->recent_acked);
    int is_heavy = loss > CP_HEAVY_LOSS && step->recent_lost > CP_HEAVY_LOSS_PACKETS;
    if (!CP_SECOND_RULES) return is_heavy;
    if (is_heavy && step->steps_since_loss < CP_QUIET_STEPS) return 1;
    cp_real lasting = cp_mul(CP_LASTING_LOSS, step->long_lost + step->long_acked);
    int goes_on = step->lost > cp_mul(CP_LASTING_LOSS / 2, step->lost + step->acked);
    return step->long_lost > cp_max(lasting, CP_LASTING_LOSS_PACKETS) && goes_on;
}

/* `wanted`, in packets, as far as is safe. */
CP_APART cp_real cp_bounded_window(const struct cp_step *step, cp_real window, cp_real wanted) {
    if (!step) return CP_MIN_WINDOW;
    if (CP_SECOND_RULES && cp_refuses_cut(step)) wanted = cp_max(wanted, window);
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
    if (cp_is_loss_heavy(step)) {
        cp_real share = cp_div(step->acked + CP_ONE, step->acked + step->lost + CP_ONE);
        limit = cp_min(limit, cp_mul(window, share));
    }
    return cp_max(cp_min(wanted, limit), CP_MIN_WINDOW);
}
