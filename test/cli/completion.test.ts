// Each shell runs on a terminal of its own, and is typed at.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { folderOf } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const SHELLS = [
  { shell: 'bash', start: 'bash --norc -i', load: 'eval "$(tp completion bash)"' },
  { shell: 'zsh', start: 'zsh -f -i', load: 'eval "$(tp completion zsh)"' },
  { shell: 'fish', start: 'fish --no-config -i', load: 'tp completion fish | source' },
] as const;

/** What is typed, and the words that `tp` is then given. */
const LINES: [string, string[]][] = [
  ['tp jo\tmet\t--hard\t', ['job', 'metrics', '--hardware']],
  ['tp job ls --state=ru\t', ['job', 'ls', '--state=running']],
  ["tp submit --profile h200:8 --set 'a=b c' my\t", ['submit', '--profile', 'h200:8', '--set', 'a=b c', 'my-agent']],
  ['tp new a --method trl/s\t', ['new', 'a', '--method', 'trl/sft']],
  ['tp rubric push my\t', ['rubric', 'push', 'my rubric.yaml']],
  ['tp job samples --output=my\t', ['job', 'samples', '--output=my rubric.yaml']],
  ['tp job status my\t', ['job', 'status', 'my']],
];

/** Only completion reaches the real command. Anything else is written down. */
const RECORDER = `#!/bin/sh
case $1 in complet*) exec "$NODE" "$TP" "$@" ;; esac
printf '%s\\n' "$@" > draft && mv draft given
`;

for (const { shell, start, load } of SHELLS) {
  describe.skipIf(await lacks(shell))(shell, () => {
    test('Tab completes commands, flags, choices, experiments, methods and files, with no server', async () => {
      const project = { 'tuneplane.yaml': 'name: a', 'experiments/my-agent/config.yaml': '', 'my rubric.yaml': '' };
      const dir = folderOf({ ...project, 'bin/tp': RECORDER });
      const paths = {
        PATH: `${dir}/bin:${process.env.PATH}`,
        NODE: process.execPath,
        TP: join(INSTALL_ROOT, 'bin', 'tp'),
      };
      const terminal = spawn('script', ['--quiet', '--command', start, '/dev/null'], {
        cwd: dir,
        env: { ...paths, HOME: dir, TERM: 'dumb', LANG: 'C.UTF-8' },
      });
      let screen = '';
      terminal.stdout.on('data', (data) => (screen += data));
      const closed = once(terminal, 'close');
      onTestFinished(async () => void (terminal.kill() && (await closed)));

      const given = join(dir, 'given');
      const enter = async (keys: string): Promise<string[]> => {
        rmSync(given, { force: true });
        terminal.stdin.write(`${keys}\n`);
        await expect.poll(() => existsSync(given) || screen).toBe(true);
        return readFileSync(given, 'utf8').trimEnd().split('\n');
      };
      await enter(`${load}; tp ready`);
      for (const [keys, words] of LINES) expect(await enter(keys), keys).toEqual(words);
      expect(existsSync(join(dir, '.trainplane'))).toBe(false);
    });
  });
}
