# Supervised steps on a --dataset, small enough for two CPU cores.
model: HuggingFaceTB/SmolLM2-135M-Instruct

max_steps: 3
learning_rate: 1.0e-5
per_device_train_batch_size: 8
