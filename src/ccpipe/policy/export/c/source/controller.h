/* One flow's controller. */

/* One call takes at most so many decisions. The last of them covers the rest of the time. */
#define CP_MOST_STEPS_A_CALL 16
/* Slow start ends at an RTT of this many times the least, and this much more. */
#define CP_START_RTTS CP_RATIO(5, 4)
#define CP_START_SLACK_US 3000

struct ccpipe {
    cp_real window; /* in packets: what the sender may use */
    uint32_t window_bytes;
    int64_t due_us;
    cp_real nudged_us; /* how long the silence was when it last let a packet out */
    uint64_t overrides;
    struct cp_pacer pacer;
    struct cp_signals signals;
    struct ccpipe_stamp delivery;
    struct cp_tally tally;
    struct cp_step step;
    struct cp_network network;
};

CP_APART int cp_set_window(struct ccpipe *flow, cp_real packets) {
    if (!flow) return 0;
    cp_real most = cp_min(cp_packets(&flow->signals, CP_MAX_WINDOW_BYTES), CP_MAX_WINDOW);
    flow->window = cp_clip(packets, CP_MIN_WINDOW, most);
    flow->window_bytes = (uint32_t)((flow->window * flow->signals.packet_bytes + CP_ONE / 2) >> 32);
    cp_set_rate(&flow->pacer, flow->window_bytes, &flow->step, &flow->signals);
    return 0;
}

/* After an ACK of `bytes`. `flight_bytes` were in flight as its newest packet left. */
CP_INLINE void cp_slow_start(struct ccpipe *flow, uint32_t bytes, uint32_t flight_bytes) {
    const struct cp_signals *signals = &flow->signals;
    cp_real most_us = CP_START_RTTS * signals->min_rtt_us + CP_WHOLE(CP_START_SLACK_US);
    if (CP_WHOLE(signals->adjusted_rtt_us) > most_us) {
        /* The window has grown for an RTT since this packet met the queue. */
        cp_real flight = cp_max(cp_packets(signals, flight_bytes), 2 * CP_MIN_WINDOW);
        flow->pacer.is_in_slow_start = 0;
        cp_set_window(flow, cp_min(flow->window, flight));
        return;
    }
    cp_real peak = cp_packets(signals, flow->tally.peak_in_flight_bytes);
    if (flow->window < 2 * cp_max(peak, flow->step.peak_in_flight))
        cp_set_window(flow, cp_packets(signals, (int64_t)flow->window_bytes + bytes));
}

/* Whether a silence lets one more packet out, as an outage may stretch the stack's own timeout. */
CP_INLINE int cp_nudges(struct ccpipe *flow) {
    const struct cp_step *step = &flow->step;
    if (step->acked > 0) flow->nudged_us = 0;
    /* Until an ACK, `calmest_us` is the start. */
    int64_t first_us = cp_min(flow->signals.now_us - step->calm.calmest_us, CP_MOST >> 32);
    cp_real silence_us = flow->signals.has_delivered ? step->silence_us : CP_WHOLE(first_us);
    if (silence_us <= flow->nudged_us + cp_max(cp_patience_us(step), cp_half(flow->nudged_us)))
        return 0;
    flow->nudged_us = silence_us;
    return 1;
}

/* While a drain lasts, the sender may use less than the window, and in a probe or a nudge more. */
CP_APART int cp_hold(struct ccpipe *flow) {
    if (!flow) return 0;
    struct cp_step *step = &flow->step;
    cp_real whole = flow->window, usable = whole;
    if (!flow->pacer.is_in_slow_start) {
        if (step->calm.phase == CP_DRAINING)
            usable = cp_mul(whole, step->calm.kept);
        else if (step->probe.phase == CP_PROBING)
            usable = cp_mul(whole, step->probe.gain);
    }
    if (cp_nudges(flow)) usable = cp_max(usable, step->in_flight + CP_RATIO(101, 100));
    cp_set_window(flow, usable);
    step->held = cp_div(flow->window, whole);
    return 0;
}

/* Ends the step, starts the next, and changes the window as the network and the guard say. */
CP_INLINE void cp_decide(struct ccpipe *flow) {
    cp_real before = CP_SECOND_RULES ? cp_div(flow->window, flow->step.held) : flow->window;
    cp_summarise(&flow->step, &flow->tally, before, &flow->signals, flow->pacer.is_in_slow_start);
    flow->due_us = cp_begin(&flow->tally, &flow->step, &flow->signals);
    cp_observe(&flow->network, &flow->step);
    cp_run_layers(&flow->network);
    struct cp_change change = cp_pick(flow->network.values + CP_LOGITS);
    cp_real wanted = cp_mul(before, change.factor) + change.added_packets;
    cp_real allowed = cp_bounded_window(&flow->step, before, wanted);
    if (CP_SECOND_RULES && flow->pacer.is_in_slow_start) allowed = wanted = before;
    flow->overrides += allowed != wanted;
    cp_set_window(flow, CP_SECOND_RULES ? cp_mul(allowed, flow->step.probe.won) : allowed);
    flow->step.log_change = cp_log(cp_div(flow->window, before));
    if (CP_SECOND_RULES) cp_hold(flow);
}

CP_APART int cp_on_due(struct ccpipe *flow) {
    if (!flow) return 0;
    const struct cp_tally *tally = &flow->tally;
    const struct cp_signals *signals = &flow->signals;
    int64_t events = tally->acks + (tally->lost_bytes > 0);
    int is_unused = !(events | tally->sent_bytes | signals->in_flight_bytes);
    /* A gap between ACKs says nothing, unless it is longer than the path explains. */
    cp_real usual_us = cp_min(CP_WHOLE(2 * signals->latest_rtt_us), cp_patience_us(&flow->step));
    cp_real silence_us = CP_WHOLE(cp_min(signals->now_us - tally->last_ack_us, CP_MOST >> 32));
    int is_gap = CP_SECOND_RULES && !events && silence_us < usual_us;
    if (is_unused && signals->now_us > flow->pacer.next_us)
        flow->due_us = CP_NEVER_US; /* an idle flow has no steps, until it sends again */
    else if (events < CP_STEP_MIN_EVENTS || is_gap)
        flow->due_us = signals->now_us + cp_step_length_us(&flow->step, signals);
    else
        cp_decide(flow);
    return 0;
}

/* Ends each step that was due before `until_us`, as a timer would have, and sets the clock. */
CP_APART int cp_catch_up(struct ccpipe *flow, int64_t now_us, int64_t until_us) {
    if (!flow) return 0;
    for (int left = CP_MOST_STEPS_A_CALL; left > 0 && flow->due_us < until_us; left--) {
        flow->signals.now_us = left > 1 ? flow->due_us : now_us;
        cp_on_due(flow);
    }
    flow->signals.now_us = now_us;
    return 0;
}

/* An event still belongs to a step that ends in the same microsecond. */
CP_INLINE void cp_before_event(struct ccpipe *flow, uint32_t now_us) {
    int64_t clock_us = cp_clock_us(&flow->signals, now_us);
    cp_catch_up(flow, clock_us, clock_us);
}

CP_INLINE void ccpipe_start(struct ccpipe *flow, uint32_t now_us, uint32_t packet_bytes,
                            uint32_t handshake_rtt_us) {
    struct cp_signals *signals = &flow->signals;
    volatile unsigned char *bytes = (volatile unsigned char *)flow; /* or it would call memset */
    for (size_t i = 0; i < offsetof(struct ccpipe, network); i++) bytes[i] = 0;
    for (int i = 0; i < CP_KEPT_VALUES; i++) ((volatile int32_t *)flow->network.values)[i] = 0;
    signals->now_us = now_us;
    signals->latest_rtt_us = signals->adjusted_rtt_us = cp_rtt_us(handshake_rtt_us);
    signals->min_rtt_us = signals->smoothed_rtt_us = signals->latest_rtt_us;
    flow->delivery.first_sent_us = flow->delivery.delivered_us = now_us;
    flow->window = CP_INITIAL_WINDOW;
    flow->due_us = cp_begin(&flow->tally, &flow->step, signals);
    if (CP_SECOND_RULES) {
        flow->step.held = CP_ONE;
        flow->pacer.is_in_slow_start = 1;
        cp_start_calm(&flow->step.calm, signals);
    }
    ccpipe_on_packet_size(flow, packet_bytes);
}

CP_INLINE struct ccpipe_stamp ccpipe_on_sent(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                                             uint32_t in_flight_bytes) {
    cp_before_event(flow, now_us);
    if (flow->due_us == CP_NEVER_US) {
        flow->tally.last_ack_us = flow->signals.now_us;
        flow->due_us = cp_begin(&flow->tally, &flow->step, &flow->signals);
    }
    flow->tally.sent_bytes += bytes;
    flow->signals.in_flight_bytes = in_flight_bytes;
    cp_spend(&flow->pacer, &flow->signals, bytes);
    return cp_stamp(&flow->delivery, &flow->signals, in_flight_bytes <= bytes);
}

CP_INLINE void ccpipe_on_app_limited(struct ccpipe *flow) {
    if (CP_SECOND_RULES) flow->signals.app_limited_bytes = flow->signals.in_flight_bytes + 1;
}

CP_INLINE void ccpipe_on_rtt(struct ccpipe *flow, uint32_t now_us, uint32_t rtt_us,
                             uint32_t ack_delay_us, uint32_t smoothed_us) {
    cp_before_event(flow, now_us);
    cp_update_rtt(&flow->signals, cp_rtt_us(rtt_us), ack_delay_us);
    flow->signals.smoothed_rtt_us = cp_rtt_us(smoothed_us);
    cp_set_rate(&flow->pacer, flow->window_bytes, &flow->step, &flow->signals);
}

CP_INLINE void ccpipe_on_loss(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                              uint32_t in_flight_bytes, enum ccpipe_loss kind) {
    cp_before_event(flow, now_us);
    flow->signals.in_flight_bytes = in_flight_bytes;
    flow->tally.lost_bytes += bytes;
    if (kind == CCPIPE_PERSISTENT) flow->signals.min_rtt_us = flow->signals.latest_rtt_us;
    if (CP_SECOND_RULES) {
        flow->pacer.is_in_slow_start = kind != CCPIPE_LOST;
        if (kind != CCPIPE_LOST) flow->step.held = CP_ONE;
        cp_set_rate(&flow->pacer, flow->window_bytes, &flow->step, &flow->signals);
    }
    if (kind != CCPIPE_LOST) cp_set_window(flow, CP_MIN_WINDOW);
}

/* `bytes` is not 0. The last two are of the ACK's newest packet, as it left. */
CP_INLINE void cp_on_ack(struct ccpipe *flow, uint32_t bytes, cp_real rate, uint32_t flight_bytes,
                         int is_app_limited) {
    struct cp_signals *signals = &flow->signals;
    signals->has_delivered = 1;
    cp_count_ack(&flow->tally, signals, bytes, rate);
    if (!CP_SECOND_RULES) return;
    signals->is_app_limited = is_app_limited;
    signals->app_limited_bytes = cp_max(signals->app_limited_bytes - bytes, 0);
    if (flow->pacer.is_in_slow_start) cp_slow_start(flow, bytes, flight_bytes);
}

CP_INLINE void ccpipe_on_sampled_ack(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                                     uint32_t in_flight_bytes, uint32_t delivered_bytes,
                                     uint32_t interval_us, int is_app_limited) {
    cp_before_event(flow, now_us);
    flow->signals.in_flight_bytes = in_flight_bytes;
    if (!bytes) return;
    cp_real rate = cp_rate(&flow->signals, delivered_bytes, interval_us);
    cp_on_ack(flow, bytes, rate, delivered_bytes, is_app_limited);
}

CP_INLINE void ccpipe_on_ack(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                             uint32_t in_flight_bytes, struct ccpipe_stamp newest) {
    cp_before_event(flow, now_us);
    flow->signals.in_flight_bytes = in_flight_bytes;
    if (!bytes) return;
    now_us = (uint32_t)flow->signals.now_us;
    uint32_t interval_us = cp_deliver(&flow->delivery, now_us, bytes, newest);
    uint32_t delivered_bytes = flow->delivery.delivered_bytes - newest.delivered_bytes;
    cp_real rate = cp_rate(&flow->signals, delivered_bytes, interval_us);
    cp_on_ack(flow, bytes, rate, newest.in_flight_bytes, newest.is_app_limited != 0);
}

CP_INLINE void ccpipe_on_time(struct ccpipe *flow, uint32_t now_us) {
    int64_t clock_us = cp_clock_us(&flow->signals, now_us);
    cp_catch_up(flow, clock_us, clock_us + 1);
}

CP_INLINE void ccpipe_on_undo(struct ccpipe *flow, uint32_t window_bytes) {
    cp_set_window(flow, cp_max(flow->window, cp_packets(&flow->signals, window_bytes)));
}

CP_INLINE void ccpipe_on_packet_size(struct ccpipe *flow, uint32_t packet_bytes) {
    flow->signals.packet_bytes = cp_clip(packet_bytes, 1, CP_MAX_PACKET_BYTES);
    cp_set_window(flow, flow->window);
}

CP_INLINE uint32_t ccpipe_window_bytes(const struct ccpipe *flow) { return flow->window_bytes; }

CP_INLINE uint64_t ccpipe_pacing_bytes_per_s(const struct ccpipe *flow) {
    return flow->pacer.bytes_per_s;
}

CP_INLINE uint32_t ccpipe_wait_us(const struct ccpipe *flow) {
    return (uint32_t)cp_min(flow->due_us - flow->signals.now_us, CCPIPE_NEVER);
}

CP_INLINE uint64_t ccpipe_decisions(const struct ccpipe *flow) {
    return (uint64_t)flow->step.number;
}

CP_INLINE uint64_t ccpipe_overrides(const struct ccpipe *flow) { return flow->overrides; }
