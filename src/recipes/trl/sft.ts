import * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { datasetVariable } from '../../contract/job-environment.ts';
import type { CommandRequest, Recipe } from '../recipe.ts';
import { SFT_FIELDS } from './fields.ts';
import { evalOrExportCommand, SHARED_KEYS, SHARED_PARAMETERS, schemaWith, TRL, trainingCommand } from './shared.ts';

const CONFIG = `# Any key of TRL's SFTConfig works here. "tp methods trl/sft" lists the others.
# Submit it with --dataset. Rows have "messages", or "prompt" and "completion", or "text".
model: Qwen/Qwen2.5-0.5B-Instruct
validation: 0.05

num_train_epochs: 1
save_steps: 200
learning_rate: 2.0e-5
per_device_train_batch_size: 4
# data_files: train*.jsonl
# lora: {r: 16, lora_alpha: 32}
`;

const dataFiles = z.string().regex(/^(?!\/)(?!.*\.\.)./, 'give a pattern inside the dataset, such as train*.jsonl.');
const schema = schemaWith(SFT_FIELDS, { ...SHARED_KEYS, data_files: dataFiles.nullish() });

export const trlSft: Recipe = {
  ...TRL,
  spansNodes: true,
  name: 'trl/sft',
  summary: "Supervised fine-tuning on a dataset, with TRL. Any key of TRL's SFTConfig can be set too",
  parameters: { ...SHARED_PARAMETERS, data_files: 'A pattern for the files to train on, in each --dataset' },
  configSchema: schema,
  template: { 'config.yaml': CONFIG },
  command,
};

function command(request: CommandRequest): string[] {
  const { operation, datasets, config } = request;
  if (operation !== 'train') return evalOrExportCommand(request);
  // A dataset may be there only to hold the model.
  const data_variables = datasets
    .map(({ name }) => datasetVariable(name))
    .filter((name) => !String(config.model).includes(name));
  if (data_variables.length === 0) {
    throw new TrainplaneError('invalid_input', 'trl/sft learns from a dataset. Push one, and name it with --dataset.');
  }
  return trainingCommand(request, 'tuneplane._methods.trl_sft', schema, { ...config, data_variables });
}
