import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

const ENVIRONMENT_DIR = process.cwd();
const LINKED = readdirSync(ENVIRONMENT_DIR).filter((name) => !['node_modules', '.tuneplane'].includes(name));

/** Makes `dir` the working directory and TMPDIR, with links to the environment's files and nothing of earlier episodes. */
export function enterScratch(dir: string): void {
  if (!existsSync(dir) || readdirSync(dir).join('/') !== LINKED.join('/')) {
    rmSync(dir, { recursive: true, force: true });
    mkdirSync(dir);
    for (const name of LINKED) symlinkSync(join(ENVIRONMENT_DIR, name), join(dir, name));
  }
  process.chdir(dir);
  process.env.TMPDIR = dir;
}
