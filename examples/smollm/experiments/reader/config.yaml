# Small enough for two CPU cores.
model: HuggingFaceTB/SmolLM2-135M-Instruct

max_steps: 6
learning_rate: 2.0e-5
num_generations: 8
per_device_train_batch_size: 16
max_completion_length: 8

eval: { temperature: 1 } # as in training
