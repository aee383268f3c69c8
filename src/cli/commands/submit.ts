import type { Command } from 'commander';
import type { Operation } from '../../contract/operation.ts';
import { askPythonEarly } from '../../isolation/runtime.ts';
import { anyNumber, once, repeated, stepNumber, WAIT, wholeNumber } from '../input/options.ts';
import { withQueueOptions } from '../input/queue-options.ts';
import type { JobFlags } from '../jobs/submit-job.ts';
import type { SweepFlags } from '../jobs/sweep.ts';
import { action, type CommandResult } from '../output/result.ts';

const OUTPUT_DATASET = ['--output-dataset <name[@version]>', 'on success, publish $TUNEPLANE_DATASET_OUT_DIR'] as const;
const SAMPLES = [
  '--samples <K>',
  "how many of each task's attempts the evaluation counts; by default 1",
  wholeNumber,
] as const;
const RUN_ID = ['--run-id <run>', "mount that run's output read-only, at $TUNEPLANE_CHECKPOINT_DIR"] as const;

const TASKS = ['--tasks <file>', 'only the training tasks that it lists, as "tp job tasks" writes them', once] as const;

export function register(program: Command): void {
  trainingCommand(program.command('submit').description('train an experiment')).action(submitAs('train'));
  trainingCommand(program.command('sweep').description('train an experiment once for each combination of settings'))
    .requiredOption('--set-grid <key=a,b>', 'the values to try for a key of config.yaml; repeat it for more', repeated)
    .action(
      loading(async (name: string, flags: SweepFlags) => (await import('../jobs/sweep.ts')).submitSweep(name, flags)),
    );

  const evaluation = program
    .command('eval')
    .description("evaluate an experiment, or an endpoint, on an environment's held-out split");
  experimentCommand(evaluation, '[experiment]')
    .option('--environment <ref>', 'evaluate on the eval split of [owner/]name[@version]', repeated)
    .option(...RUN_ID)
    .option(...SAMPLES)
    .option('--limit <N>', 'only the first N tasks; such a report is on no leaderboard', wholeNumber)
    .option('--model-url <url>', 'in place of an experiment: an OpenAI-compatible endpoint, whose key --secret names');
  withEndpointOptions(evaluation, 'with --model-url: ').action(submitAs('eval'));

  const rollout = program
    .command('rollout')
    .description("play an environment's training tasks with an endpoint's model, and keep the episodes")
    .requiredOption('--environment <ref>', 'play the train split of [owner/]name[@version]', repeated)
    .requiredOption('--model-url <url>', 'an OpenAI-compatible endpoint, whose key --secret names')
    .requiredOption('--model <model>', "the model's name at that endpoint")
    .option('--samples <K>', 'rollouts of each task; by default 4', wholeNumber)
    .option('--limit <N>', 'only the first N tasks', wholeNumber)
    .option(...TASKS);
  jobCommand(withEndpointOptions(rollout, '')).action(
    loading(async (flags: JobFlags) => (await import('../jobs/submit-job.ts')).submitRollout(flags)),
  );

  experimentCommand(program.command('export').description("run an experiment's export step"))
    .option(...RUN_ID)
    .option(...OUTPUT_DATASET)
    .action(submitAs('export'));
}

function trainingCommand(command: Command): Command {
  return experimentCommand(command)
    .option(
      '--environment <ref[=weight]>',
      'train on the train split of [owner/]name[@version]; repeat it for a mix',
      repeated,
    )
    .option(...TASKS)
    .option('--init-from <run>', RUN_ID[1])
    .option(...OUTPUT_DATASET)
    .option('--then <eval|export>', 'after success, run this step on the output', repeated)
    .option(...SAMPLES);
}

function experimentCommand(command: Command, argument = '<experiment>'): Command {
  return jobCommand(command)
    .argument(argument, "its name, or its folder's path")
    .option('--model <model>', 'set "model" in config.yaml')
    .option('--dataset <ref>', 'mount a dataset read-only, at $<NAME>_DATA_DIR', repeated)
    .option('--volume <ref>', 'mount a volume read-only, at $VOLUMES_DIR/<name>', repeated)
    .option(
      '--step <N|best>',
      'take this checkpoint of the named run, or its best by validation, and not its latest',
      stepNumber,
    );
}

function jobCommand(command: Command): Command {
  return withQueueOptions(command)
    .option('--profile <[role=]name[:GPUs]>', 'what to run on; repeat it, with roles, for pools', repeated)
    .option('--image <image>', 'run in this image, on a Docker or Kubernetes profile')
    .option('--time-limit <duration>', 'stop it after this long, such as 2h')
    .option('--set <key=value>', 'change config.yaml for this run', repeated)
    .option('--env-var <NAME=value>', 'set a variable in the job', repeated)
    .option('--secret <NAME>', 'give the job a secret from "tp secret set"', repeated)
    .option(...WAIT)
    .option('--dry-run', 'show the spec, variables and files, and run nothing');
}

function withEndpointOptions(command: Command, when: string): Command {
  return command
    .option('--concurrency <count>', `${when}attempts at once; by default 16`, wholeNumber)
    .option('--temperature <number>', `${when}by default the endpoint's`, anyNumber)
    .option('--max-tokens <count>', `${when}for each turn; by default the endpoint's`, wholeNumber)
    .option('--system-prompt <text>', `${when}put before each task's messages`)
    .option('--fail-long-prompts', `${when}score an attempt whose first prompt does not fit as one with no reply`);
}

function submitAs(operation: Operation) {
  return loading(async (name: string | undefined, flags: JobFlags) =>
    (await import('../jobs/submit-job.ts')).submitJob(name, operation, flags),
  );
}

/** Python takes about as long to answer as the code that submits takes to load. */
function loading<Args extends unknown[]>(submit: (...args: Args) => Promise<CommandResult>) {
  return action((...args: Args) => {
    askPythonEarly();
    return submit(...args);
  });
}
