/* SPDX-License-Identifier: MIT OR GPL-2.0-only
 * The functions of ccpipe.h are inline. These give them symbols, for flow.rs to call. */

#include "ccpipe.h"

/* Rust keeps a flow in an array of u64. */
struct aligned {
    char before;
    struct ccpipe flow;
};
typedef char flow_fits_words[offsetof(struct aligned, flow) <= 8 ? 1 : -1];

size_t ccpipe_quinn_words(void) { return (sizeof(struct ccpipe) + 7) / 8; }
const char *ccpipe_quinn_weights_sha256(void) { return CP_WEIGHTS_SHA256; }

void ccpipe_quinn_start(struct ccpipe *flow, uint32_t packet_bytes, uint32_t window_bytes) {
    ccpipe_start_with(flow, 0, packet_bytes, CCPIPE_UNKNOWN, window_bytes);
}

struct ccpipe_stamp ccpipe_quinn_on_sent(struct ccpipe *flow, uint32_t now_us, uint32_t bytes) {
    return ccpipe_on_sent(flow, now_us, bytes, CCPIPE_UNKNOWN);
}

void ccpipe_quinn_on_rtt(struct ccpipe *flow, uint32_t now_us, uint32_t rtt_us,
                         uint32_t ack_delay_us) {
    ccpipe_on_rtt(flow, now_us, rtt_us, ack_delay_us, CCPIPE_UNKNOWN);
}

void ccpipe_quinn_on_ack(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                         uint32_t in_flight_bytes, struct ccpipe_stamp newest) {
    ccpipe_on_ack(flow, now_us, bytes, in_flight_bytes, newest);
}

void ccpipe_quinn_on_loss(struct ccpipe *flow, uint32_t now_us, uint32_t bytes, int is_persistent) {
    enum ccpipe_loss kind = is_persistent ? CCPIPE_PERSISTENT : CCPIPE_LOST;
    ccpipe_on_loss(flow, now_us, bytes, CCPIPE_UNKNOWN, kind);
}

void ccpipe_quinn_on_marks(struct ccpipe *flow, uint32_t now_us, uint32_t bytes) {
    ccpipe_on_marks(flow, now_us, bytes);
}

void ccpipe_quinn_on_app_limited(struct ccpipe *flow) { ccpipe_on_app_limited(flow); }

void ccpipe_quinn_on_packet_size(struct ccpipe *flow, uint32_t packet_bytes) {
    ccpipe_on_packet_size(flow, packet_bytes);
}

uint32_t ccpipe_quinn_window_bytes(const struct ccpipe *flow) {
    return ccpipe_paced_window_bytes(flow);
}
uint64_t ccpipe_quinn_decisions(const struct ccpipe *flow) { return ccpipe_decisions(flow); }
uint64_t ccpipe_quinn_guard_cuts(const struct ccpipe *flow) { return ccpipe_guard_cuts(flow); }
