/* What a flow knows as a step ends. */

enum { CP_RESTING, CP_PROBING, CP_JUDGING };

struct cp_probe {
    int64_t phase, since_us, empty_steps, rest_steps, next_number, was_used, follows_win;
    cp_real gain, won, window, usual_cost, worst_cost, waste;
};

/* Sizes are in packets, and rates in packets a microsecond. RTTs carry over a step with no ACK. */
struct cp_step {
    int64_t number;
    cp_real sent, acked, lost, window, in_flight, peak_in_flight, largest_ack;
    cp_real base_rtt_us, floor_rtt_us, mean_rtt_us, min_rtt_us, last_rtt_us, previous_rtt_us;
    cp_real silence_us, rate, best_rate, long_best_rate, log_change, recent_log_change;
    cp_real recent_rate, rate_variation, recent_largest_ack;
    cp_real recent_acked, recent_lost, long_acked, long_lost;
    cp_real recent_queue, long_queue, peak_queue, queue_at_loss, window_at_loss;
    cp_real steps_since_loss, steps_since_drained;
    struct cp_extreme best_rates, long_best_rates, floor_rtts;
    /* The rest is kept only under the second rules. */
    int64_t used_steps, is_unused, ended_phase, was_probing;
    cp_real recent_unused, recent_excess, recent_spread;
    cp_real held; /* what the sender may use, over `window` */
    cp_real calm_or_base_rtt_us; /* a branch in each feature would be too many for the verifier */
    struct cp_noise noise;
    struct cp_calm calm;
    struct cp_probe probe;
};
