/* SPDX-License-Identifier: MIT OR GPL-2.0-only
 * Shallow: Reno that also keeps the queue short. Once a round trip it takes the least RTT of that
 * round. If this lies more than `target_us` above the least RTT ever, it cuts the window by an
 * eighth.
 *
 * It has a well-known weakness, which `ccpipe audit` finds: see docs/own-scheme.md. */

#include "vmlinux.h"
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define NO_RTT_US 0xffffffff
#define MIN_WINDOW_PACKETS 2

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 target_us = 5000;

extern void tcp_reno_cong_avoid(struct sock *sk, __u32 ack, __u32 acked) __ksym;
extern __u32 tcp_reno_ssthresh(struct sock *sk) __ksym;
extern __u32 tcp_reno_undo_cwnd(struct sock *sk) __ksym;

struct shallow {
    __u32 base_rtt_us, round_rtt_us;
    __u32 round_ends; /* a sequence number */
};

static struct shallow *state_of(struct sock *sk) {
    return (struct shallow *)((struct inet_connection_sock *)sk)->icsk_ca_priv;
}

SEC("struct_ops/shallow_init")
void BPF_PROG(shallow_init, struct sock *sk) {
    struct shallow *state = state_of(sk);
    state->base_rtt_us = state->round_rtt_us = NO_RTT_US;
    state->round_ends = ((struct tcp_sock *)sk)->snd_nxt;
}

SEC("struct_ops/shallow_acked")
void BPF_PROG(shallow_acked, struct sock *sk, const struct ack_sample *sample) {
    struct shallow *state = state_of(sk);
    __s32 rtt_us = sample->rtt_us;
    if (rtt_us < 0) return;
    if (rtt_us < state->base_rtt_us) state->base_rtt_us = rtt_us;
    if (rtt_us < state->round_rtt_us) state->round_rtt_us = rtt_us;
}

SEC("struct_ops/shallow_avoid")
void BPF_PROG(shallow_avoid, struct sock *sk, __u32 ack, __u32 acked) {
    struct tcp_sock *tp = (struct tcp_sock *)sk;
    struct shallow *state = state_of(sk);
    tcp_reno_cong_avoid(sk, ack, acked);
    if ((__s32)(ack - state->round_ends) <= 0 || state->round_rtt_us == NO_RTT_US) return;
    if (state->round_rtt_us - state->base_rtt_us > target_us) {
        __u32 window = tp->snd_cwnd - (tp->snd_cwnd + 7) / 8;
        tp->snd_cwnd = tp->snd_ssthresh = window > MIN_WINDOW_PACKETS ? window : MIN_WINDOW_PACKETS;
    }
    state->round_rtt_us = NO_RTT_US;
    state->round_ends = tp->snd_nxt;
}

SEC("struct_ops/shallow_ssthresh")
__u32 BPF_PROG(shallow_ssthresh, struct sock *sk) { return tcp_reno_ssthresh(sk); }

SEC("struct_ops/shallow_undo")
__u32 BPF_PROG(shallow_undo, struct sock *sk) { return tcp_reno_undo_cwnd(sk); }

SEC(".struct_ops")
struct tcp_congestion_ops shallow = {
    .init = (void *)shallow_init,
    .pkts_acked = (void *)shallow_acked,
    .cong_avoid = (void *)shallow_avoid,
    .ssthresh = (void *)shallow_ssthresh,
    .undo_cwnd = (void *)shallow_undo,
    .name = "shallow",
};
