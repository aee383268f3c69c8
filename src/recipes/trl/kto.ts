import { KTO_FIELDS } from './fields.ts';
import { datasetMethod } from './from-dataset.ts';

const CONFIG = `# Any key of TRL's KTOConfig works here. "tp methods trl/kto" lists the others.
# Submit it with --dataset. Rows have "prompt", "completion" and "label", as "tp dataset from-run --format kto" makes them.
model: Qwen/Qwen2.5-0.5B-Instruct
validation: 0.05

num_train_epochs: 1
save_steps: 200
learning_rate: 1.0e-6
beta: 0.1 # how closely to keep to the model that it starts from
per_device_train_batch_size: 8 # at least 2, since the KL term is estimated within a batch
max_length: 1024 # longer rows are cut
# lora: {r: 16, lora_alpha: 32}
`;

export const trlKto = datasetMethod('kto', {
  summary: "KTO on a dataset of replies labelled good or bad, with TRL. Any key of TRL's KTOConfig can be set too",
  fields: KTO_FIELDS,
  config: CONFIG,
});
