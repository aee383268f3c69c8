import { type Match, Matcher } from './matcher.ts';
import { MemberNames } from './member-names.ts';
import { readPrints } from './stored.ts';
import { TaskIndex } from './task-index.ts';

export interface FoundTask {
  taskIndex: number;
  /** In an archive, as in `data.zip!/rows.jsonl`. */
  path: string;
  /** In Parquet and Arrow, the row. */
  line: number;
}

/** The tasks that occur in some content, in the split's order, each with its first place. It reads only the prints. */
export async function findTasks(taskPrints: string, contentPrints: string): Promise<FoundTask[]> {
  const firstMatches = new Map<number, Match>();
  const matcher = new Matcher(await TaskIndex.load(taskPrints), (match) => {
    if (!firstMatches.has(match.task)) firstMatches.set(match.task, match);
  });
  const members = new MemberNames();
  const paths = await readPrints(contentPrints, 'content', (fields) => {
    const first = fields[0] ?? 0;
    matcher.mark(first & 0xffff, first >>> 16, fields[1] ?? 0, fields[2] ?? 0, fields[3] ?? 0);
    members.mark(first & 0xffff, first >>> 16, fields[1] ?? 0, fields[2] ?? 0, fields[3] ?? 0);
  });
  matcher.endRow();
  return [...firstMatches.values()]
    .map(({ task, file, firstRow }) => ({
      taskIndex: task,
      path: paths[file] ?? members.byIndex.get(file) ?? '',
      line: firstRow,
    }))
    .sort((x, y) => x.taskIndex - y.taskIndex);
}

/** The files that some content's prints were taken of. */
export function pathsIn(contentPrints: string): Promise<string[]> {
  return readPrints(contentPrints, 'content', () => {});
}
