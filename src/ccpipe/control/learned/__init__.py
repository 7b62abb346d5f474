"""The learned controller: a network that steers the window, and the rules around it.

This Python is the only source. Numba compiles it for the simulator and for QUIC, and
`policy.export.c.translate` turns it into the fixed-point C of the header and the eBPF program.

Time passes in steps of about one RTT. While a step lasts, its ACKs and losses are tallied. At its
end they become a summary (`step`), the summary becomes features (`features`, `observation`), and
the network answers with a change to the congestion window, which the guard bounds (`guard`). It
can't go under a floor (`backlog`), nor over what marks and losses allow (`back_off`, `overflow`,
`ceiling`). The sender may use `cwnd_gain` times that window, and is always paced.

Learning can't promise that a flow starts quickly, or that it recovers when the path changes. So a
flow also moves through these states, whatever the network answers:

                 start, or persistent congestion
                                |
                                v
                           SLOW START            the window doubles each RTT, and the
                                |                network's answer is ignored
                    a mark, too much loss, or a rise in the RTT
                                |
                                v
    DRAINING <--a period------STEADY------no queue of its own--> PROBING <------+
    gain < 1    has passed,   ^    ^      for some steps         gain > 1       |
        |       or the RTT    |    |                                |      the rate followed,
        v       has jumped    |    |                                v      so the gain is kept
    WATCHING -----------------+    +------the rate didn't follow--- JUDGING ----+
          the calm RTT is renewed

A drain (`calm`) empties the flow's own queue, and so measures the calm RTT: the delay that is not
the flow's doing. A probe (`probe`) tries a larger window, since random loss and jitter can look
like congestion. WATCHING and JUDGING each last about an RTT, until the ACKs of what was sent have
come. A drain cuts a probe short. In any state, `stall` keeps one long silence from holding down the
pace or the window.

Each mechanism has its settings in the policy file (`rules`), and can be switched off there.
config/actions/default.yaml has today's values, and says where each comes from.
`handlers` takes the transport's events, and is the place to start reading.
"""
