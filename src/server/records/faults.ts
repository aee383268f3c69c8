// Which tasks of a run faulted, how often, and why.
import type { RunFaultQuery, RunFaults } from '../../contract/api/run-faults.ts';
import { parseEpisode } from '../../contract/spooled-episode.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { episodePage } from './episode-filters.ts';
import { ownedAmong, requireEnvironments } from './episode-pages.ts';
import { RECORD_PLACE, withRecords } from './episode-rows.ts';

const ERROR_CHARACTERS = 300;

export async function readFaults(db: Db, user: UserRow, run: RunRow, query: RunFaultQuery): Promise<RunFaults> {
  const { environments, filters } = await requireEnvironments(db, user, run, query);
  const page = await episodePage(db, run.id, { ...filters, status: 'faulted', newest_first: false });
  const faulted = page.clearOrderBy().clearLimit();
  const byTask = faulted.select(({ fn }) => fn.countAll().as('faults')).groupBy(['environment', 'task_index']);
  const totals = await db
    .selectFrom(byTask.as('by_task'))
    .select(({ fn }) => [fn.sum('faults').as('faults'), fn.countAll().as('tasks')])
    .executeTakeFirstOrThrow();
  const commonest = await faulted
    .select(({ fn }) => [fn.countAll().as('faults'), fn.max('seq').as('latest')])
    .groupBy(['environment', 'task_index', 'fault'])
    .orderBy('faults', 'desc')
    .orderBy('latest', 'desc')
    .limit(query.limit)
    .execute();

  const owned = await ownedAmong(db, user, environments);
  const most: RunFaults['most'] = [];
  for (const { faults, latest: seq } of commonest) {
    const places = await faulted
      .select([...RECORD_PLACE, 'environment'])
      .where('seq', '=', seq)
      .execute();
    for await (const portion of withRecords(db, run.id, places)) {
      for (const { record, environment } of portion) {
        const { task_id, fault } = parseEpisode(record.toString());
        if (!fault) continue;
        const isOwner = environment === null ? owned.length > 0 : owned.includes(environment);
        const error = isOwner ? errorIn(fault.detail) : undefined;
        const { source, message } = fault;
        most.push({
          environment: environment ?? undefined,
          task_id,
          source,
          faults: Number(faults),
          seq,
          message,
          error,
        });
      }
    }
  }
  return { faults: Number(totals.faults ?? 0), tasks: Number(totals.tasks), most };
}

/** Python names the error at the end of its traceback, and JavaScript at the start. */
function errorIn(detail = ''): string | undefined {
  const lines = detail.trim().split('\n');
  const line = lines.findLast((one) => /^[\w.]*(Error|Exception|Fault)\b/.test(one)) ?? lines.at(-1);
  return line?.slice(0, ERROR_CHARACTERS) || undefined;
}
