import { TrainplaneError } from '../../contract/errors.ts';
import { onLines } from '../../files/lines.ts';
import { ProcessTree, type TreeOptions } from '../../isolation/process-tree.ts';
import { formatDuration } from '../../text/duration.ts';

const PROGRESS_INTERVAL_MS = 10_000;
const TIMEOUT_MS = 6 * 3_600_000;
const KEPT_OUTPUT_CHARACTERS = 4000;
/** A program says how far it has come with a line that starts with this. */
const PROGRESS = 'tuneplane-progress: ';

export interface Step {
  /** Such as "installing its packages". */
  title: string;
  /** What to do if it fails. */
  advice: string;
  tree: TreeOptions;
}

/** Runs a slow step in preparing a source. It says what starts, and then at intervals that it goes on. */
export async function runStep({ title, advice, tree: options }: Step, onNotice: (line: string) => void): Promise<void> {
  onNotice(`source: ${title}`);
  const startedAt = Date.now();
  const tree = new ProcessTree(options);
  let [output, progress] = ['', ''];
  onLines(tree.output, (line) => {
    if (line.includes(PROGRESS)) progress = `${line.split(PROGRESS)[1]}, `;
    else output = `${output}${line}\n`.slice(-KEPT_OUTPUT_CHARACTERS);
  });
  const drained = new Promise((resolve) => tree.output.once('close', resolve));
  const timer = setInterval(() => {
    const elapsedMs = Date.now() - startedAt;
    if (elapsedMs > TIMEOUT_MS) void tree.kill();
    onNotice(`source: ${title}: ${progress}${formatDuration(elapsedMs / 1000)} so far`);
  }, PROGRESS_INTERVAL_MS);
  const { code } = await tree.exited;
  clearInterval(timer);
  await tree.kill();
  await drained;
  if (code !== 0) throw new TrainplaneError('failed', `The source failed while ${title}. ${advice}\n${output.trim()}`);
}
