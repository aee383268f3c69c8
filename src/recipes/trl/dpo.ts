import { DPO_FIELDS } from './fields.ts';
import { datasetMethod } from './from-dataset.ts';

const CONFIG = `# Any key of TRL's DPOConfig works here. "tp methods trl/dpo" lists the others.
# Submit it with --dataset. Rows have "prompt", "chosen" and "rejected", as "tp dataset from-run --format dpo" makes them.
model: Qwen/Qwen2.5-0.5B-Instruct
validation: 0.05

num_train_epochs: 1
save_steps: 200
learning_rate: 1.0e-6
beta: 0.1 # how closely to keep to the model that it starts from
per_device_train_batch_size: 4
max_length: 1024 # longer rows are cut
# lora: {r: 16, lora_alpha: 32}
`;

export const trlDpo = datasetMethod('dpo', {
  summary: "DPO on a dataset of chosen and rejected replies, with TRL. Any key of TRL's DPOConfig can be set too",
  fields: DPO_FIELDS,
  config: CONFIG,
});
