/* One flow, and its insides, for the tests to call through ctypes. */

#include "ccpipe.h"

static struct ccpipe flow;
static struct ccpipe_stamp stamps[1 << 16];

void start(uint32_t now_us, uint32_t bytes, uint32_t rtt_us) {
    ccpipe_start(&flow, now_us, bytes, rtt_us);
}
void start_with(uint32_t now_us, uint32_t bytes, uint32_t rtt_us, uint32_t window_bytes) {
    ccpipe_start_with(&flow, now_us, bytes, rtt_us, window_bytes);
}
void take_over(uint32_t now_us, uint32_t bytes, uint32_t rtt_us, uint32_t window_bytes, int slow) {
    ccpipe_take_over(&flow, now_us, bytes, rtt_us, window_bytes, slow);
}
void on_sent(uint32_t now_us, uint32_t bytes, uint32_t in_flight, uint16_t packet) {
    stamps[packet] = ccpipe_on_sent(&flow, now_us, bytes, in_flight);
}
void on_rtt(uint32_t now_us, uint32_t rtt_us, uint32_t delay_us, uint32_t smoothed_us) {
    ccpipe_on_rtt(&flow, now_us, rtt_us, delay_us, smoothed_us);
}
void on_loss(uint32_t now_us, uint32_t bytes, uint32_t in_flight, int persistent) {
    ccpipe_on_loss(&flow, now_us, bytes, in_flight, persistent ? CCPIPE_PERSISTENT : CCPIPE_LOST);
}
void on_ack(uint32_t now_us, uint32_t bytes, uint32_t in_flight, uint16_t packet) {
    ccpipe_on_ack(&flow, now_us, bytes, in_flight, stamps[packet]);
}
void on_sampled_ack(uint32_t now_us, uint32_t bytes, uint32_t in_flight, uint32_t delivered,
                    uint32_t interval_us, int is_app_limited) {
    ccpipe_on_sampled_ack(&flow, now_us, bytes, in_flight, delivered, interval_us, is_app_limited);
}
void on_marks(uint32_t now_us, uint32_t bytes) { ccpipe_on_marks(&flow, now_us, bytes); }
void on_delayed_ack(void) { ccpipe_on_delayed_ack(&flow); }
void on_packet_size(uint32_t bytes) { ccpipe_on_packet_size(&flow, bytes); }
void on_app_limited(void) { ccpipe_on_app_limited(&flow); }
void on_time(uint32_t now_us) { ccpipe_on_time(&flow, now_us); }

int32_t *values(void) { return flow.network.values; }
int64_t ack_is_delayed(void) { return flow.signals.ack_is_delayed; }
/* A drain's start, in phase 1, also sets that time. */
int is_calmest(void) {
    int64_t now_us = flow.signals.now_us;
    int begins_drain = flow.state.step.calm.phase == 1 && flow.state.step.calm.since_us == now_us;
    return flow.state.step.calm.calmest_us == now_us && !begins_drain;
}
uint64_t guard_cuts(void) { return ccpipe_guard_cuts(&flow); }
void run_layers(void) { cp_run_layers(&flow.network); }

void look(double *figures) {
    struct cp_change change = cp_pick(flow.network.values + CP_LOGITS);
    figures[0] = (double)change.factor / CP_ONE;
    figures[1] = (double)change.added_packets / CP_ONE;
    figures[2] = ccpipe_window_bytes(&flow);
    figures[3] = (double)ccpipe_pacing_bytes_per_s(&flow);
    figures[4] = ccpipe_wait_us(&flow);
    figures[5] = (double)ccpipe_decisions(&flow);
    figures[6] = (double)ccpipe_overrides(&flow);
    figures[7] = ccpipe_current_phase(&flow);
    figures[8] = ccpipe_min_rtt_us(&flow);
    figures[9] = ccpipe_calm_rtt_us(&flow);
    figures[10] = (double)ccpipe_best_bytes_per_s(&flow);
    figures[11] = (double)flow.state.tally.lost_bytes;
}
