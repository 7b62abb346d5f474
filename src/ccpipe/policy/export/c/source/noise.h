/* How much a step's mean RTT goes up and down by chance, under the second rules. A queue fills or
 * empties over several steps, where noise turns at once. So only turns count. */

#define CP_NOISE_STEPS 100
#define CP_MOST_TURN CP_RATIO(1, 2)

/* `move` and `size` are of the RTT's logarithm. */
struct cp_noise {
    cp_real last_rtt_us, move, size;
    int64_t steps;
};

/* Of a step that had ACKs. Drains and probes make turns of their own, which don't count. */
CP_APART int cp_hear(struct cp_noise *noise, cp_real mean_rtt_us, int64_t is_undisturbed) {
    if (!noise) return 0;
    cp_real move = noise->last_rtt_us ? cp_log(cp_div(mean_rtt_us, noise->last_rtt_us)) : 0;
    if (is_undisturbed) {
        cp_real turn = cp_min(cp_min(cp_abs(move), cp_abs(noise->move)), CP_MOST_TURN);
        noise->steps = cp_min(noise->steps + 1, CP_NOISE_STEPS);
        turn &= cp_sign(move ^ noise->move);
        noise->size += cp_div(turn - noise->size, CP_WHOLE(noise->steps));
    }
    noise->last_rtt_us = mean_rtt_us;
    noise->move = move;
    return 0;
}
