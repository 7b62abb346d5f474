hidden_sizes: [64, 32]
lstm_size: 0
critic_sizes: [96, 64]
critic_sees_link: true
