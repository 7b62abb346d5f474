# Alerts on a policy in the kernel. The thresholds are examples, so fit them to your traffic.
# Have a timer write the figures for node_exporter's textfile collector:
#   ccpipe kernel status --prometheus >ccpipe.tmp && mv ccpipe.tmp /var/lib/prometheus/node-exporter/ccpipe.prom
groups:
  - name: ccpipe
    rules:
      - record: group:resent:ratio
        expr: >
          sum by (name, group) (rate(ccpipe_resent_segments_total[10m]))
          / sum by (name, group) (rate(ccpipe_sent_segments_total[10m]))
      - alert: PolicyResendsMoreThanCubic
        expr: >
          group:resent:ratio{group="policy"}
          > ignoring (group) (2 * group:resent:ratio{group="cubic"} + 0.005)
        for: 10m
      - alert: PolicyStarves
        expr: rate(ccpipe_decisions_at_min_window_total[10m]) > 0.1 * rate(ccpipe_decisions_total[10m])
        for: 10m
      - alert: GuardOftenCuts
        expr: rate(ccpipe_guard_cuts_total[10m]) > 0.1 * rate(ccpipe_decisions_total[10m])
        for: 10m
      - alert: PolicyLacksMemory
        expr: increase(ccpipe_connections_without_memory_total[10m]) > 0
