name: due_share
delay_weight: 0.7
throughput_delay_weight: 0.08
drop_weight: 3
greed_weight: 1
rival_delay_weight: 0
starvation_weight: 1.4
starved_share: 0.7
