import type { SelectedTask } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { formatReference } from '../../contract/reference.ts';
import { indexesIn } from '../../contract/selection.ts';
import type { RunRow, UserRow } from '../db/tables.ts';
import { requireEnvironments } from '../records/episode-pages.ts';
import { trainingTaskIds } from '../registry/task-ids.ts';
import type { Services } from '../services/services.ts';

/** The tasks that a run was given, played or not. The user needs access to their environments, as for episodes. */
export async function selectedTasks({ db, home }: Services, user: UserRow, run: RunRow): Promise<SelectedTask[]> {
  const lists: SelectedTask[][] = [];
  for (const served of (await requireEnvironments(db, user, run, {})).environments) {
    if (!served.selection) continue;
    const environment = formatReference(served);
    const ids = [...(await trainingTaskIds(home, served)).keys()];
    lists.push(
      indexesIn(served.selection).map((task_index) => ({ environment, task_id: ids[task_index] ?? '', task_index })),
    );
  }
  if (lists.length > 0) return lists.flat();
  throw new TrainplaneError(
    'not_found',
    `${run.id} was submitted without --tasks. "tp job tasks" lists those that it played.`,
  );
}
