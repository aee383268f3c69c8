// The job of `tp eval --model-url` and of `tp rollout`: it plays the split that it is served with a model behind an OpenAI-compatible endpoint.
import { isOverflow } from '../../client/ask-model.ts';
import { ServiceFailure } from '../../client/ask-service.ts';
import { type EndpointEval, type EndpointRollout, LONG_PROMPTS } from '../../contract/endpoint-eval.ts';
import { messageOf } from '../../contract/errors.ts';
import { parseJson } from '../../contract/json.ts';
import type { RemoteSettings } from '../../contract/openenv-play.ts';
import { EnvironmentClient, EnvironmentError } from '../environment-client.ts';
import { chatModel } from './chat-model.ts';
import { play } from './play.ts';
import { remoteEvaluation } from './remote.ts';
import { RolloutPlan } from './rollout-plan.ts';

const BAR_WIDTH = 30;
const FAILURES_LOGGED = 3;
const FAILURES_IN_A_ROW = 32;
const ADVICE: Record<number, string> = {
  401: 'Store its key with "tp secret set NAME", and pass --secret NAME.',
  403: 'Check the key that --secret names.',
  404: 'Check --model, and that --model-url ends as its documentation says, often in /v1.',
};

const settings = parseJson(process.argv[2] ?? '') as EndpointEval | EndpointRollout;
const { TUNEPLANE_JOB_ENVIRONMENT_URL: url = '', TUNEPLANE_JOB_ENVIRONMENT_REMOTE: manifest } = process.env;
const remote = manifest ? await remoteEvaluation(url, parseJson(manifest) as RemoteSettings).catch(giveUp) : undefined;
const rollouts = 'samples' in settings ? await planRollouts(settings) : undefined;
const attempts = (remote ?? rollouts)?.attempts ?? (await servedAttempts());
const model = chatModel(settings, settings.key_secret && process.env[settings.key_secret]);
const tally = { started: 0, played: 0, failed: 0, tooLong: 0, failedInARow: 0, drawn: -1 };
let hopeless: string | undefined;

draw();
await Promise.all(Array.from({ length: Math.min(settings.concurrency, attempts.length) }, playInTurn));
console.log();
if (tally.failed > 0) {
  console.log(
    `error: the model's endpoint failed in ${tally.failed} attempts. They have no reward. ${hopeless ?? ''}`.trimEnd(),
  );
  process.exitCode = 1;
}
if (remote && !(await remote.conclude())) process.exitCode = 1;
if (tally.tooLong > 0) {
  console.log(`error: ${tally.tooLong} attempts were not made. ${LONG_PROMPTS.reason}`);
  process.exitCode = LONG_PROMPTS.exitCode;
}

async function servedAttempts(): Promise<number[]> {
  const environment = await EnvironmentClient.connect();
  return environment.attempts().finally(() => environment.close());
}

async function planRollouts({ samples }: EndpointRollout): Promise<RolloutPlan> {
  const environment = await EnvironmentClient.connect();
  const { num_tasks } = await environment.state().finally(() => environment.close());
  const plan = new RolloutPlan(process.env.TUNEPLANE_OUT_DIR ?? '', num_tasks, samples);
  if (plan.doneBefore > 0)
    console.log(`rollout: ${plan.doneBefore} of ${num_tasks} tasks are done, and stay with the run that played them.`);
  return plan;
}

function giveUp(error: unknown): never {
  console.log(`\nerror: The remote environment cannot be played. ${messageOf(error)}`);
  process.exit(1);
}

async function playInTurn(): Promise<void> {
  const environment = remote ? undefined : await EnvironmentClient.connect();
  while (!hopeless && tally.started < attempts.length) {
    try {
      const index = attempts[tally.started++] ?? 0;
      if (environment) await play(environment, index, model, settings);
      else await remote?.play(index, model, settings);
      rollouts?.noteScored(index);
      tally.failedInARow = 0;
    } catch (error) {
      if (isOverflow(error)) noteLongPrompt(error);
      else if (error instanceof ServiceFailure) noteFailure(error);
      else if (remote) giveUp(error);
      // The platform has a fault on record, and says so itself.
      else if (!(error instanceof EnvironmentError && error.code === 'EPISODE_FAULTED')) throw error;
    }
    tally.played += 1;
    draw();
  }
  environment?.close();
}

function noteLongPrompt({ detail = '' }: ServiceFailure): void {
  if (++tally.tooLong === 1) console.log(`\nA first prompt does not fit the model's context. ${detail.slice(0, 300)}`);
}

function noteFailure({ message, detail = '', status = 0 }: ServiceFailure): void {
  if (++tally.failed <= FAILURES_LOGGED)
    console.log(`\nThe model's endpoint failed: ${message}. ${detail.slice(0, 300)}`.trimEnd());
  hopeless ??= ADVICE[status];
  if (++tally.failedInARow >= FAILURES_IN_A_ROW) hopeless ??= 'Check that it is up, and can be reached from the job.';
}

/** The log keeps every redraw, so there are few. */
function draw(): void {
  const filled = Math.floor((tally.played / Math.max(1, attempts.length)) * BAR_WIDTH);
  if (filled === tally.drawn) return;
  tally.drawn = filled;
  process.stdout.write(
    `\rplaying [${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${tally.played} of ${attempts.length} attempts`,
  );
}
