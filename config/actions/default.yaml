step:                        # it lasts one calm RTT,
  rtts: 1
  floor_ms: 20               # but at least this long,
  floor_packets: 256         # or as long as so many packets take, if that is less: they pay for the decision
  ceiling_ms: 1000
choices: ["*0.5", "*0.75", "*0.9", "*0.97", "0", "*1.03", "*1.1", "*1.33", "*2"]
pick: mean

# The mechanisms around the network. docs/controller.md describes them, and null switches one off.
# A comment names the standard, scheme or reason that a value follows. "By trial" means that it has
# none: it was chosen on development links.
rules:
  guard:                     # limits that hold whatever the network answers
    max_gain: 2              # a step may double the window, as slow start does in an RTT,
    free_packets: 24         # and each limit has this much more, so that small windows can grow (by trial)
    max_bdps: 12             # the largest window, in BDPs: room to hold a share of a deep buffer (by trial)
    min_bdp_rtt_us: 200      # that BDP's RTT is at least this, for the hosts' own delays in a site (by trial)
    max_calm_rise: 4         # and at most this many least calm RTTs, or a flood raises its own limit (by trial)
    silence_rtts: 4          # no growth after a silence of this many RTTs, about a retransmission timeout,
    silence_us: 250000       # and this much more, a little over Linux's least timeout of 200 ms
  ceiling:                   # on the rate, against loss that the flow itself causes
    share: 0.005             # of its packets may be lost at no cost (by trial; BBRv3 has 2%),
    margin: 2.4              # and this many times the loss that a test has shown to be random (by trial)
    steps: 12                # after a cut, it is back at the path's rate in so many steps (by trial)
  backlog:                   # a floor under the window. The first two are in square roots of its packets
    packets: 0.2             # what a flow may always keep in the queue (by trial)
    pull: 0.15               # what each step adds, so that small flows gain on large ones (by trial)
    pause_rtts: 0.25         # a sender of messages may queue this much more, as they wait either way (by trial)
  back_off:                  # the answer to an ECN mark, and to a small window's losses behind a queue
    beta: 0.7                # CUBIC's (RFC 9438), which RFC 8511 allows for marks
  slow_start:                # it ends at a mark, at the ceiling's cut, or at an RTT of
    exit_rtts: 1.2           # this many times the path's, near twice the rise that HyStart++ (RFC 9406) waits for,
    exit_slack_us: 1000      # and this much more, which a switch's buffer still holds
  second_look:               # at odd RTTs: of delayed ACKs, stalls and jitter. It also undoes needless timeouts
    smoothed_share: 0.33     # of slow start's rise must show in the smoothed RTT too (by trial)
  calm:                      # the calm RTT: the least mean RTT of a step since the last drain
    rtts: 1.04               # an RTT is calm within this factor of it (by trial),
    slack_us: 1000           # and this much more, which is one tick of a mahimahi link
    first_rtts: 4            # the first is at most this many handshake RTTs, as it may have met a stall,
    first_slack_us: 250000   # and this much more. Both are those of the guard's silence
  drain:                     # like BBR's ProbeRTT, it holds back part of the window to empty the queue
    min_period_us: 2000000   # from the calmest step to the next drain (by trial; BBRv3 has 5 s)
    min_period_steps: 24     # the period doubles until it holds so many steps, so drains take a twelfth at most
    cwnd_gain: 0.8           # the share of the calm path's BDP that stays in flight (by trial),
    min_cwnd_gain: 0.5       # but at least this share of the window, as in BBRv3's ProbeRTT
    steps: 2                 # its length: one step to empty the queue, and one to see it empty
    high_steps: 5            # a drain comes early after so many steps (by trial)
    high_rtts: 1.35          # with this many times the RTT that the last one met (by trial),
    cut_share: 0.7           # or once the window is cut to this share with no loss and no calm step (by trial),
    cut_response: 0.3        # unless drains move the RTT this much, as those of a crowd in phase do (by trial)
  probe:                     # like BBR's ProbeBW, it tries a larger window
    empty_noises: 1.5        # a step had no queue if its RTT is calm but for this much noise, about one deviation
    empty_steps: 4           # so many such steps come first (by trial; BBR v1 cruises for six rounds)
    max_log_change: 0.06     # a window that grows faster needs no probe (by trial)
    max_loss: 0.25           # and a flow that loses more is owed none. No random loss is so heavy
    first_gain: 1.18         # and one packet more (by trial; BBR has 1.25)
    later_gain: 1.35         # after a probe that won (by trial)
    max_waste: 0.44          # it wins if less of its gain went into delay and loss. A full link gives 1
    min_rest_steps: 12       # each probe that fails doubles the rest before the next, from this (by trial)
    max_rest_steps: 56       # to this (by trial)
  app_limited:               # a window that the sender can't fill is kept for its next message, as in RFC 7661
    harmless_rtts: 1.25      # unless the RTT is this many times the least calm one (by trial)
  stall:                     # one long silence must not hold the flow down
    patience_rtts: 3         # the path explains a silence of this many calm RTTs, as RFC 9002's first probe timeout,
    patience_slack_us: 150000  # and this much more, which covers ACKs that come every 100 ms
    pacing_rtts: 1.5         # the RTT that sets the pace is at most this many times the latest or calm one (by trial)
    gap_rtts: 2              # a step with no ACK goes on for this many RTTs, as RFC 8985's loss probe waits
  nudge:                     # a longer silence lets one more packet out
    backoff: 1.5             # and again each time that it grows by this factor, sooner than a timeout doubles
  # Policies of earlier releases have these. ccpipe inspect shows their settings.
  heavy_loss: null
  lasting_loss: null
  first_window: null
  futile_cuts: null
