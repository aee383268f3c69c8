import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Deployment, Invocation } from '../deployment/deployment.ts';
import { fixture } from '../files.ts';

/** Runs a job that gives these replies. An outcome is the reward, or the error that the client got. */
export async function attempt(site: Deployment, environment: string, replies: string[], invocation: Invocation = {}) {
  const experiment = site.experiment('node attempts.mjs', {
    'attempts.mjs': fixture('jobs/attempts.mjs'),
    'replies.json': JSON.stringify(replies),
  });
  const run = await site.run(`submit ${experiment} --environment ${environment}`, invocation);
  const outcomes: (number | string)[] = JSON.parse(readFileSync(join(run.out_dir, 'outcomes.json'), 'utf8'));
  return { ...run, outcomes, stored: await site.api(invocation.as).episodes(run.run_id, {}) };
}

/** Each way of failing is an error at the client, and is stored as a fault with no reward. */
export async function expectAllToFault(site: Deployment, environment: string, ways: string[], source: string) {
  const run = await attempt(site, environment, ways);
  expect(run.outcomes).toEqual(ways.map(() => expect.stringMatching(`^EPISODE_FAULTED: The ${source} failed`)));
  expect(run.outcomes.join() + run.log).not.toContain('7111');
  expect(run.stored).toMatchObject(ways.map(() => ({ status: 'faulted', reward: null, fault: { source } })));
  expect(run).toMatchObject({ episodes: { scored: 0, mean_reward: null }, faults: { [source]: ways.length } });
  return run;
}

/** The command that submits a job which plays these steps against `sums`. Each step is a list of replies. */
export function submitSteps(site: Deployment, steps: string[][], options: { pauseMs?: number; reset?: object } = {}) {
  const files = { 'steps.mjs': fixture('jobs/steps.mjs'), 'steps.json': JSON.stringify({ steps, ...options }) };
  return `submit ${site.experiment('node steps.mjs', files)} --environment sums`;
}
