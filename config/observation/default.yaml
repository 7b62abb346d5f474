# The features are defined in docs/controller.md.
history: 3
per_step: [acked_to_sent, excess_mean, excess_last, loss_share, window_use, rate_to_best, window_to_path, last_change, silence]
latest: [calm_rtt, tempered_window, best_rate, age, excess_backlog, excess_recent, step_spread, calm_rise, calm_change,
  calm_variation, drain_response, draining, probing, probe_waste, queue_min, queue_floor, queue_peak, since_drained,
  least_backlog, rate_to_recent, best_to_long_best, rate_variation, ack_burst, loss_recent, loss_long, since_loss,
  queue_at_loss, window_to_loss, recent_change, unused, aim, since_pause, short_path, rtt_noise, usual_loss, ceiling_use]
