loss: clipped
learning_rate: 0.002         # falls linearly to 0
discount: 0.975
trace_decay: 0.8             # V-trace's λ
clip: 0.2
entropy_weight: 0.03         # falls linearly to the final one
final_entropy_weight: 0.002
value_weight: 0.5
max_gradient_norm: 1
unroll_steps: 64
epochs: 3
minibatches: 4
actor_lag: 0                 # rollouts by which the actor's weights trail the learner's
