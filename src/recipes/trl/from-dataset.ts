// What TRL's methods that learn from a dataset have in common.
import * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { datasetVariable } from '../../contract/job-environment.ts';
import type { Pinned } from '../../contract/job-spec.ts';
import type { JsonObject } from '../../contract/json.ts';
import { formatReference } from '../../contract/reference.ts';
import type { DatasetRequest, Recipe } from '../recipe.ts';
import { rowFormatOf } from '../row-formats.ts';
import { chosenFiles, type DataFile } from './data-files.ts';
import { type Learning, shapeProblem } from './shapes.ts';
import { evalOrExportCommand, SHARED_KEYS, SHARED_PARAMETERS, schemaWith, TRL, trainingCommand } from './shared.ts';

interface Definition {
  summary: string;
  /** Those of its config class. */
  fields: string[];
  /** The text of a new experiment's config.yaml. */
  config: string;
}

const dataFiles = z.string().regex(/^(?!\/)(?!.*\.\.)./, 'give a pattern inside the dataset, such as train*.jsonl.');
const DECIDES_THE_ROWS = /^(model|data_files|dataset_text_field|dataset_kwargs)[.=]/;

export function datasetMethod(learning: Learning, { summary, fields, config: template }: Definition): Recipe {
  const name = `trl/${learning}`;
  const schema = schemaWith(fields, { ...SHARED_KEYS, data_files: dataFiles.nullish() });
  return {
    ...TRL,
    spansNodes: true,
    name,
    summary,
    parameters: { ...SHARED_PARAMETERS, data_files: 'A pattern for the files to train on, in each --dataset' },
    configSchema: schema,
    template: { 'config.yaml': template },
    requireDatasets: (request) => requireRows(learning, request),
    command(request) {
      const { operation, datasets, config } = request;
      if (operation !== 'train') return evalOrExportCommand(request);
      const data_variables = holdingRows(datasets, config).map((dataset) => datasetVariable(dataset.name));
      if (data_variables.length > 0)
        return trainingCommand(request, `tuneplane._methods.trl_${learning}`, schema, { ...config, data_variables });
      throw new TrainplaneError(
        'invalid_input',
        `${name} learns from a dataset. Push one, or make one with "tp dataset from-run", and name it with --dataset.`,
      );
    },
  };
}

/** A dataset may be there only to hold the model. */
function holdingRows(datasets: Pinned[], { model }: JsonObject): Pinned[] {
  const named = String(model).split(/\W+/);
  return datasets.filter(({ name }) => !named.includes(datasetVariable(name)));
}

/** The job checks again, so whatever is in doubt here is admitted. */
async function requireRows(learning: Learning, request: DatasetRequest): Promise<void> {
  const { config, overrides, filesOf } = request;
  if (overrides.some((override) => DECIDES_THE_ROWS.test(override))) return;
  const datasets = holdingRows(request.datasets, config);
  let all: DataFile[] = [];
  for (const dataset of datasets) {
    const files = await filesOf(dataset);
    if (!files) return;
    all = all.concat(files.map((file) => ({ ...file, ref: formatReference(dataset) })));
  }
  const pattern = typeof config.data_files === 'string' ? config.data_files : undefined;
  const files = chosenFiles(all, datasets.map(formatReference), pattern);
  const withRows = files.filter(({ columns }) => !columns || Object.keys(columns).length > 0);
  const refuse = ({ path, ref }: DataFile, problem: string) =>
    new TrainplaneError('invalid_input', `${path} in ${ref} ${problem}`);
  if (files[0] && withRows.length === 0) throw refuse(files[0], 'has no rows. Push a version that has some.');
  for (const file of withRows) {
    if (file.encoding)
      throw refuse(file, 'is not UTF-8, and TRL reads nothing else. Save it so, and push a new version.');
    const problem = file.columns && shapeProblem(learning, file.columns, config);
    if (!problem) continue;
    const hints = [
      rowFormatOf(file.path) === 'csv' &&
        'A CSV file needs commas between its cells, and those very names on its first line.',
      withRows.length > 1 && 'To leave a file out, set data_files.',
    ];
    throw refuse(file, [problem, ...hints].filter(Boolean).join(' '));
  }
}
