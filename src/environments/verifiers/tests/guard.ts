// Puts python/tuneplane/_test_guard into every Python that a test command starts.
import { shellQuote } from '../../../text/shell.ts';
import { WorkspaceError } from '../../../workspaces/errors.ts';
import type { Change } from '../../../workspaces/provider.ts';
import type { RunResult, Workspace } from '../../../workspaces/workspace.ts';
import { packageFiles } from './package-files.ts';

const PACKAGE = '_test_guard';
/** It is in memory, and so can be written even if the policy has filled the disk. */
const DIR = '/dev/shm/.guard';

/** Sets the caller's PYTHONPATH aside, for the guard to put back. */
const DEFER = `export TUNEPLANE_PYTHONPATH=\${PYTHONPATH/'${DIR}'/$TUNEPLANE_PYTHONPATH} PYTHONPATH=${DIR}`;
const PYTHON_PROGRAM = /(?<![\w$./-])(?:[\w./-]*\/)?(?:python[\d.]*|pytest|py\.test)(?![\w./-])/g;

export type GuardedRun = (workspace: Workspace, changes: Change[], command: string) => Promise<RunResult>;

export async function guardedRun(timeoutMs: number): Promise<GuardedRun> {
  const files = await packageFiles(PACKAGE, 'utf8');
  const writes = Object.entries(files).map(([path, text]) => `printf %s ${shellQuote(text)} >${DIR}/${path}`);
  const install = [
    `set -e; mkdir -p ${DIR}/${PACKAGE}`,
    ...writes,
    `cat ${DIR}/${PACKAGE}/startup.py >${DIR}/sitecustomize.py`,
  ].join('\n');

  return async (workspace, changes, command) => {
    await workspace.write(`${DIR}/changes`, listOf(changes));
    const installed = await workspace.run('bash', { stdin: install, cwd: '/', timeoutMs: 60_000 });
    if (installed.exitCode !== 0) throw new WorkspaceError(installed.stoppedBy ?? installed.stderr);
    return workspace.run(`exec 2>&1\n${DEFER}\n${wrappersFor(command)}\n${command}`, { timeoutMs });
  };
}

/** These functions keep the guard in place when a command sets its own PYTHONPATH, as in `PYTHONPATH=src pytest`. */
function wrappersFor(command: string): string {
  const wrapper = (name: string) => `${name}() { (${DEFER}; exec ${name} "$@"); }`;
  const forScripts = (name: string) => `type -P ${name} >/dev/null && { ${wrapper(name)}; export -f ${name}; }`;
  const named = [...new Set(command.match(PYTHON_PROGRAM))];
  return [...['python', 'python3', 'pytest'].map(forScripts), ...named.map(wrapper)].join('\n');
}

function listOf(changes: Change[]): string {
  return changes
    .filter(({ path, after }) => after === 'link' || (after === 'file' && /\.(py|pyc|so)$/.test(path)))
    .map(({ path, before }) => `${before ? 'M' : 'A'}${path}\0`)
    .join('');
}
