import { text } from 'node:stream/consumers';
import { ProcessTree, type TreeOptions } from './process-tree.ts';

/** Runs a short command and collects what it prints. It is killed past `timeoutMs`, or when `signal` aborts. */
export async function runToEnd(
  options: TreeOptions,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<{ code: number; output: string }> {
  signal?.throwIfAborted();
  const tree = new ProcessTree(options);
  const output = text(tree.output);
  const kill = () => void tree.kill();
  const timer = setTimeout(kill, timeoutMs);
  signal?.addEventListener('abort', kill);
  const { code } = await tree.exited;
  clearTimeout(timer);
  signal?.removeEventListener('abort', kill);
  await tree.kill();
  return { code, output: await output };
}
