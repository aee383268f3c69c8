// The same small API as Python's `tuneplane.report`. Nothing here throws, and without a job token it does nothing.
import type { MetricValue, Report } from '../contract/api/ingest.ts';
import { messageOf } from '../contract/errors.ts';
import type { JsonObject } from '../contract/json.ts';
import { plain } from '../formats/plain-json.ts';
import { ReportSender } from './report-sender.ts';

let sender: ReportSender | undefined;
let nextStep = 0;
let hasComplained = false;

/** Whether reports go anywhere. */
export function enabled(): boolean {
  const { TUNEPLANE_JOB_TOKEN: token, TUNEPLANE_JOB_ENDPOINT: endpoint, TUNEPLANE_JOB_ENABLED: flag } = process.env;
  return Boolean(token && endpoint) && flag !== '0';
}

/** Records `hparams`, and returns `enabled()`. The other functions work without it. */
export function init(options?: { hparams?: JsonObject }): boolean {
  if (options?.hparams) logHparams(options.hparams);
  return enabled();
}

/**
 * Nested keys are joined with "/", arrays are averaged, and what is no number is left out. NaN and infinity are kept.
 * Without `step`, it is one more than the last.
 */
export function log(metrics: JsonObject, step: number = nextStep, prefix = ''): void {
  send(() => {
    nextStep = stepNumber(step) + 1;
    return [
      {
        type: 'metrics',
        step: Number(step),
        time: Date.now() / 1000,
        values: Object.fromEntries(flatten(metrics, prefix)),
      },
    ];
  });
}

/** Later values replace earlier ones. */
export function logHparams(params: JsonObject): void {
  send(() => [{ type: 'hparams', values: plain({ ...params }) as JsonObject }]);
}

/** Records examples to read later, such as `{prompt, response, reward}`. */
export function logSamples(samples: unknown, step: number | null = null): void {
  send(() =>
    [samples]
      .flat()
      .map((sample) => ({ type: 'sample', step: step === null ? null : stepNumber(step), sample: plain(sample) })),
  );
}

/** Waits a few seconds for delivery. In a job nothing is lost without it. */
export async function finish(): Promise<void> {
  await sender?.flush();
}

function stepNumber(step: number): number {
  if (Math.abs(Number(step)) < 2 ** 53) return Number(step);
  throw new TypeError('a step must be a number below 2**53');
}

function send(records: () => Report[]): void {
  if (!enabled()) return;
  try {
    sender ??= new ReportSender(process.env);
    for (const record of records()) sender.append(record);
  } catch (error) {
    if (!hasComplained) console.error(`tuneplane report: something was not reported (${messageOf(error)})`);
    hasComplained = true;
  }
}

function flatten(metrics: object, prefix: string): [string, MetricValue][] {
  return Object.entries(metrics).flatMap(([key, value]): [string, MetricValue][] => {
    const name = prefix ? `${prefix.replace(/\/$/, '')}/${key}` : key;
    const number = asNumber(value);
    if (number !== undefined) return [[name, Number.isFinite(number) ? number : (String(number) as MetricValue)]];
    return typeof value === 'object' && value && !Array.isArray(value) ? flatten(value, name) : [];
  });
}

function asNumber(value: unknown): number | undefined {
  if (['number', 'bigint', 'boolean'].includes(typeof value)) return Number(value);
  if (!Array.isArray(value) && !ArrayBuffer.isView(value)) return undefined;
  const items = Array.from(value as unknown[], asNumber);
  if (items.length === 0 || items.includes(undefined)) return undefined;
  return (items as number[]).reduce((sum, item) => sum + item) / items.length;
}
