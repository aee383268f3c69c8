import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeJsonFile } from '../../files/json-file.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { INSTALL_ROOT } from '../../installation/installation.ts';

/** Notes how to start this program, for the Python client. A notebook's PATH often has neither `tp` nor Node. */
export function recordProgram(home: HomeLayout): void {
  const command = [process.execPath, join(INSTALL_ROOT, 'bin', 'tp')];
  if (String(recordedIn(home)) === String(command)) return;
  try {
    mkdirSync(home.home, { recursive: true, mode: 0o700 });
    writeJsonFile(home.program, { command });
  } catch {
    // A command that only talks to a server must work with a home that is read-only.
  }
}

function recordedIn(home: HomeLayout): unknown {
  try {
    return JSON.parse(readFileSync(home.program, 'utf8')).command;
  } catch {
    return undefined;
  }
}
