/* The event API. It measures what a stack doesn't, keeps the time, and calls the handlers. */

/* One call takes at most so many decisions. The last of them covers the rest of the time. */
#define CP_MOST_STEPS_A_CALL 16
/* Beyond these, a value counts as the limit. */
#define CP_MAX_PACKET_BYTES (1 << 16)
#define CP_MAX_RTT_US 120000000
/* A time that is less far behind the last one is late, and any other has wrapped. */
#define CP_LATE_US 1000000u
/* Until a flow has an RTT, this one sets its pace (RFC 9002, section 6.2.2). */
#define CP_INITIAL_RTT_US 333000
/* Its first step is then never due. Unlike an idle flow's, it doesn't begin with the next packet. */
#define CP_AWAITS_RTT_US (CP_MOST - 1)

struct ccpipe {
    uint32_t window_bytes;
    uint64_t pacing_bytes_per_s; /* never 0 */
    int64_t next_us;             /* about when the next packet may leave */
    int64_t app_limited_until_bytes;
    struct ccpipe_stamp next; /* of the next packet. All of its fields wrap */
    struct cp_window window;
    struct cp_pacer pacer;
    struct cp_signals signals;
    struct cp_state state;
    struct cp_network network;
};

/* Turns the handlers' window and pace into what the stack reads. */
CP_APART int cp_answer(struct ccpipe *flow) {
    CP_GIVEN(flow);
    cp_pacer_set_rate(&flow->pacer, &flow->window, &flow->signals);
    uint64_t us_per_byte = (uint64_t)cp_max(flow->pacer.us_per_byte, 1);
    flow->pacing_bytes_per_s = ((uint64_t)CP_WHOLE(1000000) + us_per_byte - 1) / us_per_byte;
    flow->window_bytes = (uint32_t)((flow->window.bytes + CP_ONE / 2) >> 32);
    return 0;
}

/* For a change that no handler makes. */
CP_INLINE void cp_set_window(struct ccpipe *flow, cp_real bytes) {
    flow->window.bytes = cp_max(bytes, CP_WHOLE(flow->signals.packet_bytes));
    cp_handlers_pace(&flow->state, &flow->window, &flow->signals);
    cp_answer(flow);
}

CP_APART int cp_on_due(struct ccpipe *flow) {
    CP_GIVEN(flow);
    struct cp_state *state = &flow->state;
    struct cp_signals *signals = &flow->signals;
    int64_t sent_bytes = signals->sent_bytes - state->tally.sent_before_bytes;
    int64_t busy = state->tally.acks | state->tally.lost_bytes | sent_bytes;
    if (!(busy | signals->in_flight_bytes) && signals->now_us > flow->next_us) {
        state->due_us = CP_MOST; /* an idle flow has no steps, until it sends again */
    } else if (!cp_handlers_prolong(state, signals, signals->now_us)) {
        cp_handlers_end_step(state, &flow->window, signals);
        cp_observe(&flow->network, &state->step);
        struct cp_change change = {CP_ONE, 0};
        /* Slow start ignores the answer, and most connections never leave it. */
        if (CP_IS_RECURRENT || !flow->window.slow_start) {
            cp_run_layers(&flow->network);
            change = cp_pick(flow->network.values + CP_LOGITS);
        }
        cp_handlers_act(state, &flow->window, signals, change.factor, change.added_packets);
        cp_answer(flow);
    }
    return 0;
}

/* Ends each step that was due before `until_us`, as a timer would have, and sets the clock. */
CP_APART int cp_catch_up(struct ccpipe *flow, int64_t now_us, int64_t until_us) {
    CP_GIVEN(flow);
    for (int left = CP_MOST_STEPS_A_CALL; left > 0 && flow->state.due_us < until_us; left--) {
        flow->signals.now_us = left > 1 ? flow->state.due_us : now_us;
        cp_on_due(flow);
    }
    flow->signals.now_us = now_us;
    return 0;
}

/* On a clock of 64 bits, which never goes back. */
CP_INLINE int64_t cp_clock_us(const struct ccpipe *flow, uint32_t now_us) {
    uint32_t passed_us = now_us - (uint32_t)flow->signals.now_us;
    return flow->signals.now_us + (passed_us > UINT32_MAX - CP_LATE_US ? 0 : passed_us);
}

/* An event still belongs to a step that ends in the same microsecond. */
CP_INLINE void cp_before_event(struct ccpipe *flow, uint32_t now_us) {
    int64_t clock_us = cp_clock_us(flow, now_us);
    cp_catch_up(flow, clock_us, clock_us);
}

CP_INLINE cp_real cp_rtt_us(uint32_t rtt_us) { return CP_WHOLE(cp_clip(rtt_us, 1, CP_MAX_RTT_US)); }

/* Takes the stack's count if it gave one, and else changes the last by `more_bytes`. */
CP_INLINE void cp_set_flight(struct ccpipe *flow, uint32_t in_flight_bytes, int64_t more_bytes) {
    int64_t own_bytes = cp_clip(flow->signals.in_flight_bytes + more_bytes, 0, UINT32_MAX);
    int64_t is_unknown = cp_sign((int64_t)CCPIPE_UNKNOWN - 1 - in_flight_bytes);
    flow->signals.in_flight_bytes = in_flight_bytes + ((own_bytes - in_flight_bytes) & is_unknown);
}

CP_INLINE void ccpipe_start_with(struct ccpipe *flow, uint32_t now_us, uint32_t packet_bytes,
                                 uint32_t handshake_rtt_us, uint32_t window_bytes) {
    int has_rtt = handshake_rtt_us != CCPIPE_UNKNOWN;
    struct cp_signals *signals = &flow->signals;
    struct cp_rtt *rtt = &signals->rtt;
    volatile unsigned char *bytes = (volatile unsigned char *)flow; /* or it would call memset */
    for (size_t i = 0; i < offsetof(struct ccpipe, network); i++) bytes[i] = 0;
    for (int i = 0; i < CP_KEPT_VALUES; i++) ((volatile int32_t *)flow->network.values)[i] = 0;
    signals->now_us = flow->next.first_sent_us = flow->next.delivered_us = now_us;
    signals->packet_bytes = cp_clip(packet_bytes, 1, CP_MAX_PACKET_BYTES);
    rtt->min_us = cp_rtt_us(has_rtt ? handshake_rtt_us : CP_INITIAL_RTT_US);
    rtt->latest_us = rtt->adjusted_us = rtt->smoothed_us = rtt->min_us;
    flow->window.bytes = cp_real_of(window_bytes);
    flow->pacer.paces_every_scheme = 1;
    flow->state.step.puts_throughput_first = CP_PUTS_THROUGHPUT_FIRST;
    cp_handlers_start(&flow->state, &flow->window, signals);
    if (!has_rtt) flow->state.due_us = CP_AWAITS_RTT_US;
    cp_set_window(flow, flow->window.bytes);
}

CP_INLINE void ccpipe_start(struct ccpipe *flow, uint32_t now_us, uint32_t packet_bytes,
                            uint32_t handshake_rtt_us) {
    int64_t window_bytes = CP_INITIAL_WINDOW * cp_clip(packet_bytes, 1, CP_MAX_PACKET_BYTES);
    ccpipe_start_with(flow, now_us, packet_bytes, handshake_rtt_us, (uint32_t)window_bytes);
}

CP_INLINE void ccpipe_take_over(struct ccpipe *flow, uint32_t now_us, uint32_t packet_bytes,
                                uint32_t rtt_us, uint32_t window_bytes, int in_slow_start) {
    ccpipe_start_with(flow, now_us, packet_bytes, rtt_us, window_bytes);
    flow->window.slow_start &= in_slow_start != 0;
    cp_set_window(flow, cp_real_of(window_bytes));
}

CP_INLINE struct ccpipe_stamp ccpipe_on_sent(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                                             uint32_t in_flight_bytes) {
    struct cp_signals *signals = &flow->signals;
    struct ccpipe_stamp *next = &flow->next;
    cp_before_event(flow, now_us);
    cp_handlers_on_sent(&flow->state, &flow->window, signals);
    signals->sent_bytes += bytes;
    cp_set_flight(flow, in_flight_bytes, bytes);
    next->in_flight_bytes = (uint32_t)signals->in_flight_bytes;
    uint64_t paced_bytes = (uint64_t)cp_min(bytes, signals->packet_bytes);
    flow->next_us = signals->now_us + (int64_t)(paced_bytes * 1000000 / flow->pacing_bytes_per_s);
    next->sent_us = (uint32_t)signals->now_us;
    if (next->in_flight_bytes <= bytes) next->first_sent_us = next->delivered_us = next->sent_us;
    next->is_app_limited = signals->delivered_bytes < flow->app_limited_until_bytes;
    return *next;
}

CP_INLINE void ccpipe_on_app_limited(struct ccpipe *flow) {
    const struct cp_signals *signals = &flow->signals;
    flow->app_limited_until_bytes = signals->delivered_bytes + signals->in_flight_bytes + 1;
}

/* RFC 9002, section 5.3. */
CP_INLINE void ccpipe_on_rtt(struct ccpipe *flow, uint32_t now_us, uint32_t rtt_us,
                             uint32_t ack_delay_us, uint32_t smoothed_us) {
    struct cp_rtt *rtt = &flow->signals.rtt;
    cp_before_event(flow, now_us);
    rtt->latest_us = cp_rtt_us(rtt_us);
    rtt->min_us = rtt->samples++ ? cp_min(rtt->min_us, rtt->latest_us) : rtt->latest_us;
    cp_real adjusted_us = rtt->latest_us - cp_real_of(ack_delay_us);
    rtt->adjusted_us = adjusted_us >= rtt->min_us ? adjusted_us : rtt->latest_us;
    if (smoothed_us != CCPIPE_UNKNOWN) rtt->smoothed_us = cp_rtt_us(smoothed_us);
    else if (rtt->samples == 1) rtt->smoothed_us = rtt->latest_us;
    else rtt->smoothed_us += (rtt->adjusted_us - rtt->smoothed_us) >> 3;
    if (flow->state.due_us == CP_AWAITS_RTT_US)
        cp_handlers_on_first_rtt(&flow->state, &flow->signals);
}

CP_INLINE void ccpipe_on_loss(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                              uint32_t in_flight_bytes, enum ccpipe_loss kind) {
    struct cp_signals *signals = &flow->signals;
    cp_before_event(flow, now_us);
    cp_set_flight(flow, in_flight_bytes, -(int64_t)bytes);
    signals->lost_bytes = bytes;
    signals->persistent_congestion = kind != CCPIPE_LOST;
    if (kind == CCPIPE_PERSISTENT) signals->rtt.min_us = signals->rtt.latest_us;
    cp_handlers_on_loss(&flow->state, &flow->window, signals);
    cp_answer(flow);
}

CP_INLINE void ccpipe_on_marks(struct ccpipe *flow, uint32_t now_us, uint32_t bytes) {
    cp_before_event(flow, now_us);
    if (!bytes) return;
    flow->signals.marked_bytes = bytes;
    cp_handlers_on_ecn(&flow->state, &flow->window, &flow->signals);
    flow->signals.marked_bytes = 0;
    cp_answer(flow);
}

CP_INLINE void ccpipe_on_delayed_ack(struct ccpipe *flow) { flow->signals.ack_is_delayed = 1; }

/* A sample of the delivery rate, after draft-cheng-iccrg-delivery-rate-estimation. */
struct cp_sample {
    uint32_t delivered_bytes, interval_us;
    uint32_t flight_bytes, is_app_limited; /* as the ACK's newest packet left */
};

CP_INLINE void cp_on_ack(struct ccpipe *flow, uint32_t bytes, uint32_t in_flight_bytes,
                         struct cp_sample sample) {
    struct cp_signals *signals = &flow->signals;
    cp_set_flight(flow, in_flight_bytes, -(int64_t)bytes);
    if (!bytes) {
        signals->ack_is_delayed = 0;
        return;
    }
    int is_valid = cp_real_of(sample.interval_us) >= signals->rtt.min_us;
    signals->delivery_rate = is_valid ? cp_div(sample.delivered_bytes, sample.interval_us) : 0;
    signals->acked_bytes = bytes;
    signals->delivered_bytes += bytes;
    signals->prior_in_flight_bytes = signals->in_flight_bytes + bytes;
    signals->packet.in_flight_bytes = sample.flight_bytes;
    signals->app_limited = sample.is_app_limited != 0;
    cp_handlers_on_ack(&flow->state, &flow->window, signals);
    signals->ack_is_delayed = 0;
    cp_answer(flow);
}

CP_INLINE void ccpipe_on_sampled_ack(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                                     uint32_t in_flight_bytes, uint32_t delivered_bytes,
                                     uint32_t interval_us, int is_app_limited) {
    struct cp_sample sample = {delivered_bytes, interval_us, delivered_bytes, is_app_limited != 0};
    cp_before_event(flow, now_us);
    cp_on_ack(flow, bytes, in_flight_bytes, sample);
}

CP_INLINE void ccpipe_on_ack(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                             uint32_t in_flight_bytes, struct ccpipe_stamp newest) {
    struct cp_sample sample = {0, 0, newest.in_flight_bytes, newest.is_app_limited};
    cp_before_event(flow, now_us);
    if (bytes) {
        flow->next.delivered_bytes += bytes;
        flow->next.delivered_us = (uint32_t)flow->signals.now_us;
        flow->next.first_sent_us = newest.sent_us;
    }
    uint32_t sending_us = newest.sent_us - newest.first_sent_us;
    sample.interval_us = (uint32_t)cp_max(sending_us, flow->next.delivered_us - newest.delivered_us);
    sample.delivered_bytes = flow->next.delivered_bytes - newest.delivered_bytes;
    cp_on_ack(flow, bytes, in_flight_bytes, sample);
}

CP_INLINE void ccpipe_on_time(struct ccpipe *flow, uint32_t now_us) {
    int64_t clock_us = cp_clock_us(flow, now_us);
    cp_catch_up(flow, clock_us, clock_us + 1);
}

CP_INLINE void ccpipe_on_undo(struct ccpipe *flow, uint32_t window_bytes) {
    cp_handlers_on_spurious_loss(&flow->state, &flow->window, &flow->signals);
    cp_set_window(flow, cp_max(flow->window.bytes, cp_real_of(window_bytes)));
}

CP_INLINE void ccpipe_on_packet_size(struct ccpipe *flow, uint32_t packet_bytes) {
    cp_real packets = cp_div(flow->window.bytes, CP_WHOLE(flow->signals.packet_bytes));
    flow->signals.packet_bytes = cp_clip(packet_bytes, 1, CP_MAX_PACKET_BYTES);
    /* Slow start may yet fall back to this flight, which was counted in the old packets. */
    int64_t *met_bytes = &flow->state.slow_start.met_bytes;
    *met_bytes = cp_max(*met_bytes, 2 * flow->signals.packet_bytes);
    cp_set_window(flow, cp_times(packets, flow->signals.packet_bytes));
}

CP_INLINE uint32_t ccpipe_window_bytes(const struct ccpipe *flow) { return flow->window_bytes; }

CP_INLINE uint64_t ccpipe_pacing_bytes_per_s(const struct ccpipe *flow) {
    return flow->pacing_bytes_per_s;
}

CP_INLINE uint32_t ccpipe_paced_window_bytes(const struct ccpipe *flow) {
    cp_real bytes = cp_div(flow->signals.rtt.smoothed_us, cp_max(flow->pacer.us_per_byte, 1));
    return (uint32_t)cp_min(cp_max(bytes >> 32, 2 * flow->signals.packet_bytes), flow->window_bytes);
}

CP_INLINE uint32_t ccpipe_wait_us(const struct ccpipe *flow) {
    return (uint32_t)cp_min(flow->state.due_us - flow->signals.now_us, CCPIPE_NEVER);
}

CP_INLINE enum ccpipe_phase ccpipe_current_phase(const struct ccpipe *flow) {
    if (flow->window.slow_start) return CCPIPE_SLOW_START;
    if (flow->state.step.calm.phase == CP_DRAINING) return CCPIPE_DRAINING;
    return flow->state.step.probe.phase == CP_PROBING ? CCPIPE_PROBING : CCPIPE_STEADY;
}

CP_INLINE uint32_t ccpipe_min_rtt_us(const struct ccpipe *flow) {
    return flow->signals.rtt.samples ? (uint32_t)(flow->signals.rtt.min_us >> 32) : 0;
}

CP_INLINE uint32_t ccpipe_calm_rtt_us(const struct ccpipe *flow) {
    return (uint32_t)(flow->state.step.calm.rtt_us >> 32);
}

CP_INLINE uint64_t ccpipe_best_bytes_per_s(const struct ccpipe *flow) {
    cp_real bytes_per_us = cp_times(flow->state.step.best_rate, flow->signals.packet_bytes);
    return (uint64_t)cp_times(bytes_per_us >> 12, 1000000) >> 20;
}

CP_INLINE uint64_t ccpipe_decisions(const struct ccpipe *flow) {
    return (uint64_t)flow->state.step.number;
}

CP_INLINE uint64_t ccpipe_overrides(const struct ccpipe *flow) {
    return (uint64_t)flow->state.overrides;
}

CP_INLINE uint64_t ccpipe_guard_cuts(const struct ccpipe *flow) {
    return (uint64_t)flow->state.guard_cuts;
}
