hidden_sizes: [128, 128]
lstm_size: 0
critic_sizes: [128, 128]
critic_sees_link: true
