// Most of a program's start is V8 compiling it, and Node 20 keeps nothing of that from one start to the next.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';

/**
 * Runs a CommonJS bundle, and leaves what V8 compiled of it in `cacheDir` for next time. Only the functions that ran
 * are compiled, so each `use` of a program has an entry of its own.
 */
export function runWithCodeCache(file: string, cacheDir: string, use = ''): void {
  // V8 itself compares no more than the length of the source.
  const { ino, size, ctimeMs } = statSync(file);
  const prefix = `${basename(file, '.js')}-${use}.`;
  const entry = join(cacheDir, `${prefix}${process.version}-${process.arch}-${ino}-${size}-${ctimeMs}`);
  const cachedData = readOwn(entry);
  const source = `(function (require, __filename, __dirname) {${readFileSync(file, 'utf8')}\n})`;
  const script = new Script(source, { filename: file, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    process.once('exit', (code) => code === 0 && replace(entry, prefix, script));
  }
  script.runInThisContext()(createRequire(file), file, dirname(file));
}

/** It is code, so under `sudo` another user's is left alone. */
function readOwn(entry: string): Buffer | undefined {
  try {
    return statSync(entry).uid === process.geteuid?.() ? readFileSync(entry) : undefined;
  } catch {
    return undefined;
  }
}

function replace(entry: string, prefix: string, script: Script): void {
  const [cacheDir, draft] = [dirname(entry), `${entry}.${process.pid}`];
  try {
    if (statSync(dirname(cacheDir)).uid !== process.geteuid?.()) return;
    mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(cacheDir)) if (name.startsWith(prefix)) rmSync(join(cacheDir, name));
    writeFileSync(draft, script.createCachedData(), { mode: 0o600, flush: true });
    renameSync(draft, entry);
  } catch {
    // With no folder to keep it in, or a full disk, the next start is only slower.
  }
}
