import type { Command } from 'commander';
import { stringify } from 'yaml';
import type { Preview } from '../../contract/api/submission.ts';
import type { Operation } from '../../contract/operation.ts';
import { packFiles } from '../../files/archive.ts';
import { formatBytes } from '../../files/sizes.ts';
import { connect } from '../connection.ts';
import { type EndpointFlags, requireNoEndpointFlags, withEndpointExperiment } from '../endpoint-experiment.ts';
import { anyNumber, repeated, WAIT, wholeNumber } from '../options.ts';
import { facts } from '../output/layout.ts';
import { action, type Outcome, warn } from '../output/outcome.ts';
import { type Experiment, findExperiment } from '../project/experiment.ts';
import { type Draft, draftSubmission, type SubmitFlags } from '../submission.ts';
import { afterSubmitting } from '../submitted.ts';

type Flags = SubmitFlags & EndpointFlags & { wait?: boolean; dryRun?: boolean };

const ENVIRONMENT = ['--environment <ref>', '[owner/]name[@version]; the operation decides its split'] as const;
const OUTPUT_DATASET = ['--output-dataset <name[@version]>', 'on success, publish $TUNEPLANE_DATASET_OUT_DIR'] as const;
const SAMPLES = [
  '--samples <K>',
  "how many of each task's attempts the evaluation counts; by default 1",
  wholeNumber,
] as const;
const RUN_ID = ['--run-id <run>', "mount that run's output read-only, at $TUNEPLANE_CHECKPOINT_DIR"] as const;

export function register(program: Command): void {
  jobCommand(program.command('submit').description('train an experiment'), 'train')
    .option(...ENVIRONMENT)
    .option('--init-from <run>', RUN_ID[1])
    .option(...OUTPUT_DATASET)
    .option('--then <eval|export>', 'after success, run this step on the output', repeated)
    .option(...SAMPLES);
  jobCommand(
    program.command('eval').description("evaluate an experiment, or an endpoint, on an environment's held-out split"),
    'eval',
  )
    .option(...ENVIRONMENT)
    .option(...RUN_ID)
    .option(...SAMPLES)
    .option('--model-url <url>', 'in place of an experiment: an OpenAI-compatible endpoint, whose key --secret names')
    .option('--concurrency <count>', 'with --model-url: attempts at once; by default 16', wholeNumber)
    .option('--temperature <number>', "with --model-url; by default the endpoint's", anyNumber)
    .option('--max-tokens <count>', "with --model-url, for each turn; by default the endpoint's", wholeNumber);
  jobCommand(program.command('export').description("run an experiment's export step"), 'export')
    .option(...RUN_ID)
    .option(...OUTPUT_DATASET);
}

function jobCommand(command: Command, operation: Operation): Command {
  return command
    .argument(operation === 'eval' ? '[experiment]' : '<experiment>', "its name, or its folder's path")
    .option('--profile <[role=]name[:GPUs]>', 'what to run on; repeat it, with roles, for pools', repeated)
    .option('--image <image>', 'run in this image, on a Docker or Kubernetes profile')
    .option('--time-limit <duration>', 'stop it after this long, such as 2h')
    .option('--model <model>', 'set "model" in config.yaml')
    .option('--set <key=value>', 'change config.yaml for this run', repeated)
    .option('--env-var <NAME=value>', 'set a variable in the job', repeated)
    .option('--secret <NAME>', 'give the job a secret from "tp secret set"', repeated)
    .option('--dataset <ref>', 'mount a dataset read-only, at $<NAME>_DATA_DIR', repeated)
    .option('--volume <ref>', 'mount a volume read-only, at $VOLUMES_DIR/<name>', repeated)
    .option('--step <N>', 'take this checkpoint of the run that is named, and not its latest', wholeNumber)
    .option(...WAIT)
    .option('--dry-run', 'show the spec, variables and files, and run nothing')
    .action(
      action(async (name: string | undefined, flags: Flags) => {
        if (name === undefined)
          return withEndpointExperiment(flags, (experiment) =>
            submit(experiment, operation, { profile: ['cpu'], ...flags }),
          );
        requireNoEndpointFlags(flags);
        return submit(findExperiment(name), operation, flags);
      }),
    );
}

async function submit(experiment: Experiment, operation: Operation, flags: Flags): Promise<Outcome> {
  const draft = await draftSubmission(experiment, operation, flags);
  warn(draft.warnings);
  const { api } = await connect();
  const { digest } = await api.uploadPackage(
    packFiles(
      experiment.project.root,
      draft.files.map(({ path }) => path),
    ),
  );
  const submission = { ...draft.submission, package_digest: digest };
  return flags.dryRun
    ? dryRun(draft, await api.preview(submission))
    : afterSubmitting(api, await api.submit(submission), flags.wait);
}

function dryRun({ files, warnings }: Draft, preview: Preview): Outcome {
  warn(preview.warnings);
  const sections = {
    Spec: stringify(preview.spec, { lineWidth: 0 }).trimEnd(),
    Then: preview.follow_ups.map((step) => step.operation).join('\n'),
    Variables: Object.entries(preview.variables)
      .map(([variable, value]) => `${variable}=${value}`)
      .join('\n'),
    Files: facts(Object.fromEntries(files.map(({ path, size }) => [path, formatBytes(size)]))),
  };
  const text = Object.entries(sections).flatMap(([title, body]) => (body ? [`# ${title}\n${body}\n`] : []));
  return {
    json: { ...preview, files, warnings: [...warnings, ...preview.warnings] },
    text: [...text, 'Nothing was submitted.'].join('\n'),
  };
}
