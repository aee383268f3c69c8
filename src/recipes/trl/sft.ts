import { SFT_FIELDS } from './fields.ts';
import { datasetMethod } from './from-dataset.ts';

const CONFIG = `# Any key of TRL's SFTConfig works here. "tp methods trl/sft" lists the others.
# Submit it with --dataset. Rows have "messages", or "prompt" and "completion", or "text".
model: Qwen/Qwen2.5-0.5B-Instruct
validation: 0.05

num_train_epochs: 1
save_steps: 200
learning_rate: 2.0e-5
per_device_train_batch_size: 4
max_length: 1024 # longer rows are cut
# assistant_only_loss: true # for "messages": learn the assistant's turns, and not the prompts or tools' results
# data_files: train*.jsonl
# lora: {r: 16, lora_alpha: 32}
`;

export const trlSft = datasetMethod('sft', {
  summary: "Supervised fine-tuning on a dataset, with TRL. Any key of TRL's SFTConfig can be set too",
  fields: SFT_FIELDS,
  config: CONFIG,
});
