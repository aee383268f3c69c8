import { join } from 'node:path';
import { nearestSpelling } from '../text/spelling.ts';
import { TrainplaneError } from './errors.ts';
import type { JobSpec } from './job-spec.ts';
import { JOB_VARIABLES, type Placement } from './job-variables.ts';
import { gymEnvironment } from './run-environment.ts';
import { datasetDir, runLayout } from './run-layout.ts';
import { HOST_RUNTIME } from './runtime.ts';

export const VARIABLE_NAME = /^[A-Za-z_][A-Za-z0-9_]*$/;
export const VARIABLE_NAME_RULE = 'use letters, digits and "_", and do not start with a digit';

const TABLE = Object.values(JOB_VARIABLES).flat();
const NAMES = TABLE.map(({ name }) => name);

export function datasetVariable(name: string): string {
  return `${name.toUpperCase().replace(/[-.]/g, '_')}_DATA_DIR`;
}

/** A shell cannot read a variable that starts with a digit. */
export function requireUsableDatasetName(name: string): void {
  if (VARIABLE_NAME.test(datasetVariable(name))) return;
  throw new TrainplaneError('invalid_input', `A dataset's name becomes a variable, so start "${name}" with a letter.`);
}

/** Whether the platform alone decides this variable, be it set on this job or not. */
export function isContractVariable(name: string, datasets: { name: string }[] = []): boolean {
  return NAMES.includes(name) || datasets.some((dataset) => datasetVariable(dataset.name) === name);
}

/** A job's variables, and the self-check's warnings about them. `extra_env` gives way to `--env-var`, then secrets. */
export function jobEnvironment(
  spec: JobSpec,
  placement: Placement,
): { variables: Record<string, string>; warnings: string[] } {
  const layout = runLayout(placement.storageRoot, spec.run_id);
  const forGym = gymEnvironment(spec) && {
    NEMO_GYM_EXTRA_ROOTS: layout.environment,
    RAY_USAGE_STATS_ENABLED: '0',
  };
  // Left to itself, W&B writes to the working folder and the home, which do not outlive the job.
  const forWandb = spec.recipe.runtime_id !== HOST_RUNTIME && {
    WANDB_DIR: layout.out,
    WANDB_DATA_DIR: join(layout.out, 'wandb'),
    WANDB_ERROR_REPORTING: 'false',
  };
  const variables = new Map(Object.entries({ ...forGym, ...forWandb, ...spec.method_env }));
  const warnings: string[] = [];
  const sources = {
    extra_env: placement.extraEnv,
    '--env-var': spec.env,
    '--secret': spec.supervision.secrets_by === 'value' ? placement.secrets : {},
  };
  for (const [source, values] of Object.entries(sources)) {
    for (const [name, value] of Object.entries(values)) {
      if (isContractVariable(name, spec.datasets)) {
        if (source !== '--secret')
          warnings.push(`${source} sets ${name}, which only the platform sets. It is ignored.`);
        continue;
      }
      if (/^(TUNEPLANE|NRL)_/.test(name)) warnings.push(unknownVariable(source, name));
      variables.set(name, value);
    }
  }

  const job = { ...spec, placement, layout };
  for (const { name, value } of TABLE) variables.set(name, String(value?.(job) ?? ''));
  for (const dataset of spec.datasets) {
    variables.set(datasetVariable(dataset.name), datasetDir(placement.storageRoot, dataset));
  }
  // An empty value is dropped, so that a script's ${VAR:-default} and os.environ.get() agree.
  return { variables: Object.fromEntries([...variables].filter(([, value]) => value !== '')), warnings };
}

/** The values that must show in no log or preview: secrets, tokens, and variables whose names sound like either. */
export function sensitiveValues(
  spec: JobSpec,
  { secrets, ingest, judge, extraEnv }: Omit<Placement, 'node'>,
): string[] {
  const guessed = [...Object.entries(extraEnv), ...Object.entries(spec.env)]
    .filter(([name, value]) => soundsSecret(name, value))
    .map(([, value]) => value);
  return [...Object.values(secrets), ...guessed, ...[ingest, judge].flatMap((binding) => binding?.token ?? [])];
}

export function soundsSecret(name: string, value: string): boolean {
  return (
    /(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|(API|ACCESS|SECRET|PRIVATE)_?KEY|CREDENTIALS?)$/i.test(name) &&
    value.length >= 8
  );
}

function unknownVariable(source: string, name: string): string {
  const nearest = nearestSpelling(name, NAMES);
  return `${source} sets ${name}, which is not a job variable.${nearest ? ` Did you mean ${nearest}?` : ''}`;
}
