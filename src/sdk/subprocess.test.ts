import { expect, test } from 'vitest';
import { runInSubprocess } from './subprocess.ts';

test('a file that the code made unreadable is left out, and raises nothing', async () => {
  // Root can read a file of any mode, but no buffer holds one of this size.
  const code = 'echo 1 > fine; touch shut; chmod 0 shut; truncate -s 3G huge';
  const options = { language: 'bash', stdin: '', files: {}, fetchFiles: ['fine', 'shut', 'huge'], timeout: 60 };
  const { files } = await runInSubprocess(code, options);
  expect(String(files.fine)).toBe('1\n');
  expect(files).not.toHaveProperty('huge');
});
