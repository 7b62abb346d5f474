# The features are defined in docs/policy-file.md.
history: 6
per_step: [acked_to_sent, queue_mean, queue_min, rtt_trend, loss_share, window_use, rate_to_best, window_to_bdp, last_change, silence]
latest: [base_rtt, window, best_rate, backlog, age, queue_floor, queue_recent, queue_long, queue_peak, since_drained,
  rate_to_recent, best_to_long_best, rate_variation, ack_burst, loss_recent, loss_long, since_loss, queue_at_loss,
  window_to_loss, recent_change]
