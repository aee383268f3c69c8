# Small enough for two CPU cores.
model: HuggingFaceTB/SmolLM2-135M-Instruct

max_steps: 20
learning_rate: 2.0e-5
num_generations: 8
per_device_train_batch_size: 16
max_completion_length: 16
temperature: 0.8

eval: { max_tokens: 48 }
