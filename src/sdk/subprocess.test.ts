import { expect, onTestFinished, test } from 'vitest';
import { runInSubprocess } from './subprocess.ts';

const NOBODY = 65_534;

test('a file that the code made unreadable is left out, and raises nothing', async () => {
  // Root can read a file of any mode.
  if (process.geteuid?.() === 0) {
    process.seteuid?.(NOBODY);
    onTestFinished(() => process.seteuid?.(0));
  }
  const options = { language: 'bash', stdin: '', files: {}, fetchFiles: ['fine', 'shut'], timeout: 60 };
  const { files } = await runInSubprocess('echo 1 > fine; touch shut; chmod 644 fine; chmod 0 shut', options);
  expect(files).toEqual({ fine: Buffer.from('1\n') });
});
