import { shellQuote as quote } from '../text/shell.ts';

/**
 * The shell between the supervisor and a command reads its script from descriptor 3. That keeps secrets out of argv,
 * and keeps the job's variables (LD_PRELOAD, say) away from the programs that run before root is given up.
 */
export const LAUNCH_SHELL = ['/bin/sh', '-c', 'eval "$(cat <&3)"'];

/**
 * Reports "started" and then the exit status on descriptor 4, and stays until that closes. Were it to leave with
 * the command, the namespace would end, and with it any worker still saving a checkpoint after SIGTERM.
 */
export function launchScript(command: string[], cwd: string, env: Record<string, string>): string {
  const exports = Object.entries(env).map(([name, value]) => `export ${quote(`${name}=${value}`)}`);
  return [
    'exec 3<&-',
    `cd ${quote(cwd)} || exit`,
    'unset OLDPWD',
    'trap : TERM INT HUP',
    'echo started >&4',
    // The shell's own notes, such as "Terminated", are not the command's output.
    'exec 2>/dev/null',
    `(exec 2>&1 4>&-; ${exports.join('; ')}; exec ${command.map(quote).join(' ')})`,
    'echo $? >&4',
    "trap '' TERM INT HUP",
    'read -r released <&4',
  ].join('\n');
}
