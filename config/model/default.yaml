hidden_sizes: [72, 64]
lstm_size: 0
critic_sizes: [128, 128]
critic_sees_link: true
