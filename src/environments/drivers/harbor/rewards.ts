import { isJsonObject } from '../../../contract/json.ts';
import { EpisodeFault } from '../../fault.ts';
import { areComponents, COMPONENTS_RULE, type Score } from '../../score.ts';
import type { HarborSource } from './declaration.ts';

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

export type Rewards = Record<string, number>;

/** Undefined unless the file holds one finite number. */
export function rewardsOfText(text: string): Rewards | undefined {
  const reward = NUMBER.test(text.trim()) ? Number(text) : Number.NaN;
  return Number.isFinite(reward) ? { reward } : undefined;
}

/** Undefined unless the file maps at least one name, and each to a finite number. */
export function rewardsOfJson(text: string): Rewards | undefined {
  const value = jsonOf(text);
  const entries = isJsonObject(value) ? Object.entries(value) : [];
  const areFinite = entries.every(([, one]) => Number.isFinite(one) || typeof one === 'boolean');
  return entries.length > 0 && areFinite
    ? Object.fromEntries(entries.map(([name, one]) => [name, Number(one)]))
    : undefined;
}

export function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** It throws if the manifest does not say how to make one reward of these. */
export function scoreOf({ reward, ...named }: Rewards, rule: HarborSource['reward']): Score {
  const parts = Object.values(named);
  const fault = (problem: string) =>
    new EpisodeFault('verifier', problem, `reward.json has ${Object.keys(named).join(', ')}.`);
  if (!areComponents(named)) throw fault(`its named rewards are not ${COMPONENTS_RULE}`);
  const components = parts.length > 0 ? named : undefined;
  if (reward !== undefined) return { reward, components };
  if (typeof rule === 'object') {
    const missing = Object.keys(rule).find((name) => !Object.hasOwn(named, name));
    if (missing !== undefined) throw fault(`"source.reward" weighs "${missing}", which its reward.json does not have`);
    return { reward: sum(Object.entries(rule).map(([name, weight]) => weight * Number(named[name]))), components };
  }
  if (rule === 'mean' || parts.length === 1) return { reward: sum(parts) / parts.length, components };
  throw fault(
    'its reward.json has several names, and none is "reward". Set "source.reward" to mean, or to their weights',
  );
}

const sum = (numbers: number[]) => numbers.reduce((total, one) => total + one, 0);
