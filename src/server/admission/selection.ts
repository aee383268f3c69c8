// Narrows training to some of its tasks. Ids are looked up in the train split alone, so a refusal tells nothing of the other.

import type { Submission } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobEnvironment, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatCount } from '../../contract/limits.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import { remoteEnvironments, servedEnvironments } from '../../contract/run-environment.ts';
import { selectionOf } from '../../contract/selection.ts';
import type { Db } from '../db/tables.ts';
import { currentOwner } from '../registry/former-names.ts';
import { trainingTaskIds } from '../registry/task-ids.ts';
import type { Services } from '../services/services.ts';

const LISTED = 3;

type Lists = NonNullable<Submission['tasks']>;

interface Candidate {
  environment: ServedEnvironment;
  indexOfId: ReadonlyMap<string, number>;
  chosen: Set<number>;
}

/** With `limit`, each environment keeps only the first so many of its tasks, or of those that are listed. */
export async function selectTasks(
  services: Services,
  environments: JobEnvironment[],
  { tasks, limit }: Pick<Submission, 'tasks' | 'limit'>,
): Promise<JobEnvironment[]> {
  if (!tasks && limit === undefined) return environments;
  const [remote] = remoteEnvironments({ environments });
  if (remote)
    throw invalid(`${formatReference(remote)} is a remote service, which keeps its own tasks. Train on all of them.`);
  const served = servedEnvironments({ environments });
  const listed = tasks && (await indexesOf(services, served, tasks));
  return served.map((environment, position) => {
    const { task_count: length } = environment;
    const indexes = listed?.[position] ?? Array.from({ length }, (_, index) => index);
    return { ...environment, selection: selectionOf(indexes.slice(0, limit), length) };
  });
}

async function indexesOf({ db, home }: Services, environments: ServedEnvironment[], lists: Lists): Promise<number[][]> {
  if (environments.length === 0) {
    const [named = 'REF'] = lists.flatMap(({ environment }) => environment ?? []);
    throw invalid(`--tasks picks among an environment's tasks. Add --environment ${named}.`);
  }
  const candidates: Candidate[] = [];
  for (const environment of environments) {
    candidates.push({ environment, indexOfId: await trainingTaskIds(home, environment), chosen: new Set() });
  }
  for (const { environment, ids } of lists)
    choose(ids, environment ? await namedAmong(db, candidates, environment) : candidates);
  const idle = candidates.find(({ chosen }) => chosen.size === 0);
  if (idle) throw invalid(`--tasks lists no task of ${namesOf([idle])}. List some, or leave that environment out.`);
  return candidates.map(({ chosen }) => [...chosen].sort((a, b) => a - b));
}

/** A task keeps its id from one version to the next, so a list serves any version that still has its tasks. */
async function namedAmong(db: Db, candidates: Candidate[], ref: string): Promise<Candidate[]> {
  const { owner: listed, name } = parseReference(ref);
  const owner = listed && (await currentOwner(db, { owner: listed, name }));
  const named = candidates.filter(({ environment: one }) => one.name === name && (!owner || one.owner === owner));
  if (named.length > 0) return named;
  throw invalid(
    `--tasks lists tasks of ${ref}, and this job has only ${namesOf(candidates)}. Add --environment ${ref}, or take them off the list.`,
  );
}

function choose(ids: string[], candidates: Candidate[]): void {
  const unknown = new Set<string>();
  for (const id of ids) {
    const owners = candidates.filter(({ indexOfId }) => indexOfId.has(id));
    const [owner, rival] = owners;
    if (rival)
      throw invalid(
        `--tasks lists the id "${id}", which ${namesOf(owners)} each have. Use "tp job tasks --json", whose rows name their environment.`,
      );
    const index = owner?.indexOfId.get(id);
    if (index === undefined) unknown.add(id);
    else owner?.chosen.add(index);
  }
  if (unknown.size === 0) return;
  const shown = [...unknown].slice(0, LISTED).map((id) => JSON.stringify(id.slice(0, 100)));
  const more = unknown.size > LISTED ? `, and ${formatCount(unknown.size - LISTED)} more` : '';
  throw new TrainplaneError(
    'not_found',
    `--tasks lists ids that are not in the train split of ${namesOf(candidates)}: ${shown.join(', ')}${more}. ` +
      'Take the list from "tp job tasks" of a training run or a rollout on that version.',
  );
}

const namesOf = (candidates: Candidate[]) =>
  candidates.map(({ environment }) => formatReference(environment)).join(', ');
const invalid = (message: string) => new TrainplaneError('invalid_input', message);
