/* SPDX-License-Identifier: MIT OR GPL-2.0-only
 *
 * A learned congestion controller, written by `ccpipe export`. It is C99, with integers only, no
 * allocation and no library. Include it in one file, and keep a `struct ccpipe` for each path.
 * Only the names that this first part declares are public.
 *
 * Copyright (c) the ccpipe authors. Use it under version 2 of the GNU General Public License, or,
 * at your choice, under the MIT licence:
 *
 * Permission is hereby granted, free of charge, to any person obtaining a copy of this software
 * and associated documentation files (the "Software"), to deal in the Software without
 * restriction, including without limitation the rights to use, copy, modify, merge, publish,
 * distribute, sublicense, and/or sell copies of the Software, and to permit persons to whom the
 * Software is furnished to do so, subject to the following conditions:
 *
 * The above copyright notice and this permission notice shall be included in all copies or
 * substantial portions of the Software.
 *
 * THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR IMPLIED, INCLUDING
 * BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY, FITNESS FOR A PARTICULAR PURPOSE AND
 * NONINFRINGEMENT. IN NO EVENT SHALL THE AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM,
 * DAMAGES OR OTHER LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
 * OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE SOFTWARE.
 */
#ifndef CCPIPE_H
#define CCPIPE_H

#include <stddef.h>
#include <stdint.h>

#include "compilers.h"

/* Times are the low 32 bits of any clock that counts microseconds, so they may wrap.
 * `in_flight_bytes` is the stack's own count, just after the event. Where the stack has none at
 * hand, give CCPIPE_UNKNOWN, and the controller counts on from the last that it was given.
 * For one ACK, call `ccpipe_on_rtt` before `ccpipe_on_ack`. Tell of its losses and marks between
 * the two or, if the stack finds them only later, after both.
 */
struct ccpipe;

/* How things stood as a packet left. Keep it with the packet until that is acknowledged. */
struct ccpipe_stamp {
    uint32_t sent_us, first_sent_us, delivered_us, delivered_bytes;
    uint32_t in_flight_bytes, is_app_limited;
};

enum ccpipe_loss {
    CCPIPE_LOST,       /* found by later ACKs */
    CCPIPE_TIMEOUT,    /* TCP's timeout: the window falls to two packets */
    CCPIPE_PERSISTENT  /* QUIC's persistent congestion: the least RTT is forgotten too */
};

enum ccpipe_phase {
    CCPIPE_SLOW_START,
    CCPIPE_STEADY,
    CCPIPE_DRAINING, /* part of the window is held back, to empty the queue */
    CCPIPE_PROBING   /* a larger window is on trial */
};

#define CCPIPE_NEVER UINT32_MAX
#define CCPIPE_UNKNOWN UINT32_MAX

/* `packet_bytes` is the size of a full packet. The first window is ten of them. If the RTT is
 * CCPIPE_UNKNOWN, decisions begin with the first sample. Call it again when the path changes. */
CP_INLINE void ccpipe_start(struct ccpipe *flow, uint32_t now_us, uint32_t packet_bytes,
                            uint32_t handshake_rtt_us);
/* In its place, with the stack's own first window, of one packet or more. A policy may cap it. */
CP_INLINE void ccpipe_start_with(struct ccpipe *flow, uint32_t now_us, uint32_t packet_bytes,
                                 uint32_t handshake_rtt_us, uint32_t window_bytes);
/* In its place, for a connection that has already carried data. Its window is always kept. */
CP_INLINE void ccpipe_take_over(struct ccpipe *flow, uint32_t now_us, uint32_t packet_bytes,
                                uint32_t rtt_us, uint32_t window_bytes, int in_slow_start);
/* For a packet of any size, or for a burst. Resent data counts too. */
CP_INLINE struct ccpipe_stamp ccpipe_on_sent(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                                             uint32_t in_flight_bytes);
/* The window has room, but there is nothing to send. The policy then keeps its window. */
CP_INLINE void ccpipe_on_app_limited(struct ccpipe *flow);
/* `rtt_us` includes the receiver's `ack_delay_us`. `smoothed_us` is the stack's own estimate, or
 * CCPIPE_UNKNOWN. */
CP_INLINE void ccpipe_on_rtt(struct ccpipe *flow, uint32_t now_us, uint32_t rtt_us,
                             uint32_t ack_delay_us, uint32_t smoothed_us);
CP_INLINE void ccpipe_on_loss(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                              uint32_t in_flight_bytes, enum ccpipe_loss kind);
/* The ACK reports ECN marks on so many bytes. A stack that can't tell gives a packet's size. */
CP_INLINE void ccpipe_on_marks(struct ccpipe *flow, uint32_t now_us, uint32_t bytes);
/* The receiver may have held back the next ACK, for a time that it doesn't tell, as TCP's does
 * for a lone segment. Call it before that ACK's other events. */
CP_INLINE void ccpipe_on_delayed_ack(struct ccpipe *flow);
/* `bytes` is all that the ACK newly covers, and `newest` the stamp of the last of it to leave. */
CP_INLINE void ccpipe_on_ack(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                             uint32_t in_flight_bytes, struct ccpipe_stamp newest);
/* In its place, for a stack that samples the delivery rate itself. It then needs no stamps, and
 * no `ccpipe_on_app_limited`. `delivered_bytes` also stands for the flight as that packet left. */
CP_INLINE void ccpipe_on_sampled_ack(struct ccpipe *flow, uint32_t now_us, uint32_t bytes,
                                     uint32_t in_flight_bytes, uint32_t delivered_bytes,
                                     uint32_t interval_us, int is_app_limited);
/* Takes the decisions that are due. Each event above does so too, so a timer is optional. */
CP_INLINE void ccpipe_on_time(struct ccpipe *flow, uint32_t now_us);
/* The timeout was needless. `window_bytes` is the window from before it. */
CP_INLINE void ccpipe_on_undo(struct ccpipe *flow, uint32_t window_bytes);
/* The size of a full packet has changed. The window keeps its number of packets. */
CP_INLINE void ccpipe_on_packet_size(struct ccpipe *flow, uint32_t packet_bytes);

/* Any event may change these. */
CP_INLINE uint32_t ccpipe_window_bytes(const struct ccpipe *flow);
CP_INLINE uint64_t ccpipe_pacing_bytes_per_s(const struct ccpipe *flow);
/* For a stack that paces by its window: one that sends no faster than that rate. */
CP_INLINE uint32_t ccpipe_paced_window_bytes(const struct ccpipe *flow);
/* From the last event until `ccpipe_on_time` has work. CCPIPE_NEVER while the flow is idle. */
CP_INLINE uint32_t ccpipe_wait_us(const struct ccpipe *flow);
/* For monitoring. The calm RTT is the path's, without the flow's own queue, and the rate is the
 * best that was delivered lately. Each is 0 until it has been measured. */
CP_INLINE enum ccpipe_phase ccpipe_current_phase(const struct ccpipe *flow);
CP_INLINE uint32_t ccpipe_min_rtt_us(const struct ccpipe *flow);
CP_INLINE uint32_t ccpipe_calm_rtt_us(const struct ccpipe *flow);
CP_INLINE uint64_t ccpipe_best_bytes_per_s(const struct ccpipe *flow);
/* Since the start: decisions, and those in which the guard overrode the network. */
CP_INLINE uint64_t ccpipe_decisions(const struct ccpipe *flow);
CP_INLINE uint64_t ccpipe_overrides(const struct ccpipe *flow);
/* Most overrides only refuse a small change. In these decisions, the rules shrank the window by
 * more than the network asked: the flow met losses or marks, or held far more than its path. */
CP_INLINE uint64_t ccpipe_guard_cuts(const struct ccpipe *flow);

#include "fixed.h"
#include "policy.h"
#include "network.h"
#include "learned.h"
#include "layers.h"
#include "controller.h"

#endif
