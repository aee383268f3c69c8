import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { TrainplaneError } from '../../contract/errors.ts';
import { MANIFEST_FILE } from '../../contract/manifest.ts';
import { PROJECT_FILE } from './project.ts';
import { starterTasks } from './starter-tasks.ts';

/** Writes new files. If any of them exists, it writes none. */
export function writeNewFiles(dir: string, files: Record<string, string | Buffer>): void {
  const taken = Object.keys(files).find((path) => existsSync(join(dir, path)));
  if (taken)
    throw new TrainplaneError(
      'already_exists',
      `${join(dir, taken)} exists, and is left as it is. Choose another name.`,
    );
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

export function scaffoldProject(dir: string, name: string): void {
  const gitignore = existsSync(join(dir, '.gitignore'))
    ? undefined
    : { '.gitignore': '.env\n.venv/\n__pycache__/\nnode_modules/\n/run-*/\n' };
  writeNewFiles(dir, { [PROJECT_FILE]: stringify({ name }), ...gitignore });
  for (const folder of ['experiments', 'environments', 'common', 'configs'])
    mkdirSync(join(dir, folder), { recursive: true });
}

export function scaffoldEnvironment(dir: string, name: string): void {
  const tasks = starterTasks();
  writeNewFiles(dir, {
    [MANIFEST_FILE]: `${stringify({ name })}version: 1.0.0
tasks:
  train: train.jsonl
  eval: eval.jsonl # held out: only evaluations are served these
verifier: {kind: plugin, entry: "builtin:number"}
# verifier: {kind: plugin, entry: plugin/verify.py:verify}
# tools: plugin/tools.py:Tools
# max_steps: 8
`,
    'train.jsonl': tasks.train,
    'eval.jsonl': tasks.eval,
  });
}
