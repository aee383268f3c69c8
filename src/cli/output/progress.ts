import { formatBytes } from '../../text/sizes.ts';

const WIDTH = 30;
const SMALL_BYTES = 1024 * 1024;

/** A bar on stderr: redrawn in place on a terminal, and a line for each quarter elsewhere. */
export function progressBar(label: string, totalBytes: number): { update(bytes: number): void; finish(): void } {
  const { stderr } = process;
  const steps = stderr.isTTY ? 200 : totalBytes < SMALL_BYTES ? 1 : 4;
  let drawn = 0;
  const update = (bytes: number) => {
    const share = totalBytes > 0 ? Math.min(1, bytes / totalBytes) : 1;
    if (Math.floor(share * steps) <= drawn) return;
    drawn = Math.floor(share * steps);
    const bar = '#'.repeat(Math.round(share * WIDTH)).padEnd(WIDTH, '.');
    const line = `${label} [${bar}] ${Math.floor(share * 100)}% of ${formatBytes(totalBytes)}`;
    stderr.write(stderr.isTTY ? `\r${line}` : `${line}\n`);
  };
  return { update, finish: () => void (stderr.isTTY && drawn > 0 && stderr.write('\n')) };
}
