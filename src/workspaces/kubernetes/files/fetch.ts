import { open } from 'node:fs/promises';
import type { Pod } from '../pods/pod.ts';
import { outputOf, run, TaskFailed } from '../pods/run.ts';
import { type Entry, kindOf, nulSeparated } from './layer.ts';

/**
 * Copies the content of files and links into one file, and notes in each entry where it lies. No process is alive in
 * the pod, so the listed sizes divide the bytes. With no archive to parse, the pod has no say in names or places.
 */
export async function fetchContents(pod: Pod, entries: Entry[], file: string): Promise<void> {
  const ofKind = (kind: string) => entries.filter(({ mode, size }) => kindOf(mode) === kind && size > 0);
  const [links, files] = [ofKind('link'), ofKind('file')];
  const input = (some: Entry[]) => [nulSeparated(some.map(({ path }) => path))];
  let expected = 0;
  for (const entry of [...links, ...files]) {
    entry.source = { file, offset: expected };
    expected += entry.size;
  }
  const spool = await open(file, 'w', 0o600);
  let received = 0;
  const onOutput = (chunk: Buffer) => {
    received += chunk.length;
    if (received > expected) throw mismatch();
    return spool.appendFile(chunk);
  };
  try {
    if (links.length > 0) {
      const job = { script: 'xargs -0 -n 1 readlink -n', input: input(links) };
      const destinations = await outputOf(pod, job, 4096 * links.length);
      if (destinations.includes(0) || destinations.length !== (files[0]?.source?.offset ?? expected)) throw mismatch();
      await onOutput(destinations);
    }
    if (files.length > 0) await run(pod, { script: 'xargs -0 cat', input: input(files), onOutput });
  } finally {
    await spool.close();
  }
  if (received !== expected) throw mismatch();
}

const mismatch = () => new TaskFailed('its files differ from their list');
