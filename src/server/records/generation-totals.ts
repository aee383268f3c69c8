// How much of a run's generation went to groups whose rewards were all equal. It is counted as episodes arrive, so that
// a status reads none. A group's rollouts may come in several batches, and so each group keeps a row.
import type { RunDetail } from '../../contract/api/runs.ts';
import type { EpisodeRecord } from '../../contract/episode.ts';
import { tokensOf } from '../../contract/generation.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { isMix } from '../../contract/mix.ts';
import { insertRows } from '../db/insert-rows.ts';
import type { Db, GenerationTotals, RolloutGroup } from '../db/tables.ts';

/** Every query names this many groups, so that SQLite reuses one prepared statement. */
const GROUPS_AT_ONCE = 64;

const NOTHING = { rollouts: 0, tokens: 0, with_tokens: 0, group_count: 0, flat_rollouts: 0, flat_tokens: 0 };
const ADD_TO_TOTALS = `on conflict (run_id, environment) do update set
  ${Object.keys(NOTHING).map((column) => `${column} = generation_totals.${column} + excluded.${column}`)}`;
const REPLACE_GROUP = `on conflict (run_id, group_id, environment) do update set
  rollouts = excluded.rollouts, tokens = excluded.tokens, low = excluded.low, high = excluded.high`;

/** The caller must hold the run's row. */
export async function countGeneration(tx: Db, spec: JobSpec, episodes: EpisodeRecord[]): Promise<void> {
  if (!generates(spec)) return;
  const { run_id } = spec;
  const stored = await storedGroups(tx, run_id, [...new Set(episodes.flatMap(({ group }) => group ?? []))]);
  const changed = new Map<string, RolloutGroup>();
  const additions = new Map<string, GenerationTotals>();
  for (const episode of episodes) {
    const { reward, validation, group: group_id } = episode;
    if (reward === null || validation) continue;
    const environment = (isMix(spec) && episode.environment) || '';
    const added = additions.get(environment) ?? { run_id, environment, ...NOTHING };
    additions.set(environment, added);
    const tokens = tokensOf(episode).completion;
    added.rollouts += 1;
    added.tokens += tokens ?? 0;
    if (tokens !== null) added.with_tokens += 1;
    if (group_id === undefined) continue;

    const key = keyOf({ group_id, environment });
    const empty = { run_id, group_id, environment, rollouts: 0, tokens: 0, low: reward, high: reward };
    const before = changed.get(key) ?? stored.get(key) ?? empty;
    const after = withRollout(before, reward, tokens ?? 0);
    changed.set(key, after);
    countGroup(added, before, -1);
    countGroup(added, after, 1);
  }
  await insertRows(tx, 'rollout_groups', [...changed.values()], REPLACE_GROUP);
  await insertRows(tx, 'generation_totals', [...additions.values()], ADD_TO_TOTALS);
}

/** One row for each environment that has a scored rollout. */
export async function generationTotalsOf(db: Db, spec: JobSpec): Promise<GenerationTotals[]> {
  return generates(spec)
    ? db.selectFrom('generation_totals').selectAll().where('run_id', '=', spec.run_id).execute()
    : [];
}

export function generationView(totals: GenerationTotals[]): RunDetail['generation'] {
  const sum = (column: keyof typeof NOTHING) => totals.reduce((total, row) => total + row[column], 0);
  if (sum('group_count') === 0) return null;
  // The rollouts that came with a count may be unlike the others, so tokens are used only if all did.
  const hasTokens = sum('with_tokens') === sum('rollouts') && sum('tokens') > 0;
  const [total, flat] = hasTokens ? [sum('tokens'), sum('flat_tokens')] : [sum('rollouts'), sum('flat_rollouts')];
  const unit = hasTokens ? 'completion_tokens' : 'rollouts';
  return { unit, total, without_variance: flat, share_without_variance: flat / total };
}

function generates({ operation, rescores }: JobSpec): boolean {
  return operation === 'train' && !rescores;
}

function withRollout(group: RolloutGroup, reward: number, tokens: number): RolloutGroup {
  const [low, high] = [Math.min(group.low, reward), Math.max(group.high, reward)];
  return { ...group, rollouts: group.rollouts + 1, tokens: group.tokens + tokens, low, high };
}

function countGroup(totals: GenerationTotals, { rollouts, tokens, low, high }: RolloutGroup, sign: 1 | -1): void {
  if (rollouts < 2) return;
  totals.group_count += sign;
  if (low < high) return;
  totals.flat_rollouts += sign * rollouts;
  totals.flat_tokens += sign * tokens;
}

async function storedGroups(tx: Db, runId: string, ids: number[]): Promise<Map<string, RolloutGroup>> {
  const stored = new Map<string, RolloutGroup>();
  for (let start = 0; start < ids.length; start += GROUPS_AT_ONCE) {
    const some = Array.from({ length: GROUPS_AT_ONCE }, (_, offset) => ids[start + offset] ?? -1);
    const rows = tx.selectFrom('rollout_groups').selectAll().where('run_id', '=', runId).where('group_id', 'in', some);
    for (const group of await rows.execute()) stored.set(keyOf(group), group);
  }
  return stored;
}

function keyOf({ group_id, environment }: Pick<RolloutGroup, 'group_id' | 'environment'>): string {
  return `${group_id} ${environment}`;
}
