import type { Files } from '../files.ts';

/** As Harbor's own scripts do, it writes 0 whatever went wrong. */
export const scriptOf = (command: string) =>
  `#!/bin/bash\nif ${command}; then echo 1; else echo 0; fi >/tmp/verdict\ntail -n 1 /tmp/verdict >/logs/verifier/reward.txt\n`;

/** A task that needs no image of its own: to write a sum into a file. */
export function harborTask(folder: string, term: number, files: Files = {}): Files {
  const own = {
    'task.toml': 'version = "1.0"\n[environment]\nworkdir = "/app"\n',
    'instruction.md': `<!-- a canary -->\n\nWrite ${term} + 7000 into /app/sum.\n`,
    'tests/test.sh': scriptOf(`[ "$(cat sum)" = ${term + 7000} ]`),
    'solution/solve.sh': `echo ${term + 7000} >sum\n`,
    ...files,
  };
  return Object.fromEntries(Object.entries(own).map(([path, content]) => [`${folder}/${path}`, content]));
}

export function harborManifest(source: object = {}, manifest: object = {}): Files {
  const whole = { name: 'sums', version: '1.0.0', source: { kind: 'harbor', train: 'train', ...source }, ...manifest };
  return { 'environment.yaml': JSON.stringify(whole) };
}
