// The built-in evaluation: it plays the eval split with a model behind an OpenAI-compatible endpoint.
import { ServiceFailure } from '../../client/ask-service.ts';
import type { EndpointEval } from '../../contract/endpoint-eval.ts';
import { parseJson } from '../../contract/json.ts';
import { EnvironmentClient, EnvironmentError } from '../environment-client.ts';
import { chatModel } from './chat-model.ts';
import { play } from './play.ts';

const BAR_WIDTH = 30;
const FAILURES_LOGGED = 3;
const FAILURES_IN_A_ROW = 32;
const ADVICE: Record<number, string> = {
  401: 'Store its key with "tp secret set NAME", and pass --secret NAME.',
  403: 'Check the key that --secret names.',
  404: 'Check --model, and that --model-url ends as its documentation says, often in /v1.',
};

const settings = parseJson(process.argv[2] ?? '') as EndpointEval;
const first = await EnvironmentClient.connect();
const attempts = await first.attempts();
first.close();
const model = chatModel(settings, settings.key_secret && process.env[settings.key_secret]);
const tally = { started: 0, played: 0, failed: 0, failedInARow: 0, drawn: -1 };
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

async function playInTurn(): Promise<void> {
  const environment = await EnvironmentClient.connect();
  while (!hopeless && tally.started < attempts.length) {
    try {
      await play(environment, attempts[tally.started++] ?? 0, model, settings.max_turns);
      tally.failedInARow = 0;
    } catch (error) {
      if (error instanceof ServiceFailure) noteFailure(error);
      // The platform has a fault on record, and says so itself.
      else if (!(error instanceof EnvironmentError && error.code === 'EPISODE_FAULTED')) throw error;
    }
    tally.played += 1;
    draw();
  }
  environment.close();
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
