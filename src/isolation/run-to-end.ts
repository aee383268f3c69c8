import { text } from 'node:stream/consumers';
import { ProcessTree, type TreeOptions } from './process-tree.ts';

/** Runs a short command and collects what it prints. Past `timeoutMs` it is killed. */
export async function runToEnd(options: TreeOptions, timeoutMs: number): Promise<{ code: number; output: string }> {
  const tree = new ProcessTree(options);
  const output = text(tree.output);
  const timer = setTimeout(() => void tree.kill(), timeoutMs);
  const { code } = await tree.exited;
  clearTimeout(timer);
  await tree.kill();
  return { code, output: await output };
}
