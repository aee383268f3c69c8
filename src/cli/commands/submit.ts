import type { Command } from 'commander';
import type { Operation } from '../../contract/operation.ts';
import { askPythonEarly } from '../../isolation/runtime.ts';
import { anyNumber, repeated, WAIT, wholeNumber } from '../input/options.ts';
import type { JobFlags } from '../jobs/submit-job.ts';
import { action } from '../output/result.ts';

const OUTPUT_DATASET = ['--output-dataset <name[@version]>', 'on success, publish $TUNEPLANE_DATASET_OUT_DIR'] as const;
const SAMPLES = [
  '--samples <K>',
  "how many of each task's attempts the evaluation counts; by default 1",
  wholeNumber,
] as const;
const RUN_ID = ['--run-id <run>', "mount that run's output read-only, at $TUNEPLANE_CHECKPOINT_DIR"] as const;

export function register(program: Command): void {
  jobCommand(program.command('submit').description('train an experiment'), 'train')
    .option(
      '--environment <ref[=weight]>',
      'train on the train split of [owner/]name[@version]; repeat it for a mix',
      repeated,
    )
    .option('--init-from <run>', RUN_ID[1])
    .option(...OUTPUT_DATASET)
    .option('--then <eval|export>', 'after success, run this step on the output', repeated)
    .option(...SAMPLES);
  jobCommand(
    program.command('eval').description("evaluate an experiment, or an endpoint, on an environment's held-out split"),
    'eval',
  )
    .option('--environment <ref>', 'evaluate on the eval split of [owner/]name[@version]', repeated)
    .option(...RUN_ID)
    .option(...SAMPLES)
    .option('--limit <N>', 'only the first N tasks; such a report is on no leaderboard', wholeNumber)
    .option('--model-url <url>', 'in place of an experiment: an OpenAI-compatible endpoint, whose key --secret names')
    .option('--concurrency <count>', 'with --model-url: attempts at once; by default 16', wholeNumber)
    .option('--temperature <number>', "with --model-url; by default the endpoint's", anyNumber)
    .option('--max-tokens <count>', "with --model-url, for each turn; by default the endpoint's", wholeNumber)
    .option('--system-prompt <text>', "with --model-url: put before each task's messages")
    .option(
      '--fail-long-prompts',
      'with --model-url: score an attempt whose first prompt does not fit as one with no reply',
    );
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
      action(async (name: string | undefined, flags: JobFlags) => {
        // Python takes about as long to answer as the rest takes to load.
        askPythonEarly();
        return (await import('../jobs/submit-job.ts')).submitJob(name, operation, flags);
      }),
    );
}
