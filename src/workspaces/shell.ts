// The policy's shell is an interactive bash, since only that kind drops the command at hand on SIGINT and lives on.
import { MIB } from '../contract/limits.ts';
import { shellQuote } from '../text/shell.ts';
import type { Clip } from './clip.ts';
import type { Control } from './control.ts';
import { newMark } from './marked-stream.ts';

export const FLOOD_BYTES = 32 * MIB;
const INTERRUPT_PATIENCE_MS = 1000;

/** The shell prints through `cat`, because programs expect a pipe, and cannot open /dev/stderr on a socket. */
const START = `
signal_tree() {
  local list children child
  for list in /proc/$2/task/*/children; do
    read -ra children <"$list"
    for child in "\${children[@]}"; do signal_tree "$1" "$child"; done
  done
  kill "-$1" "$2"
}
interrupt() {
  local children child
  kill -INT $shell
  read -ra children </proc/$shell/task/$shell/children
  for child in "\${children[@]}"; do [[ " $background " == *" $child "* ]] || signal_tree "$1" "$child"; done
}
exec 8>&- 7> >(exec cat >&9 9>&-); relay=$!
exec 8> >(cd -- "$start_in"; exec bash --noprofile --norc --noediting +H -i 19>&7 >/dev/null 7>&- 9>&-); shell=$!
exec 7>&-`;

/** One `set -e` in a command would otherwise end the shell at any later failure. */
const PROFILE = `set +o history; unset HISTFILE
__report() { local status=$?; set +e; builtin printf '\\0%s%d %s\\0' "$1" $status "$PWD" >&19; return $status; }
`;

export interface Outcome {
  /** Null if it was stopped. */
  exitCode: number | null;
  stoppedFor?: 'time' | 'output';
  /** The shell has ended, and its variables with it. */
  isShellGone: boolean;
}

/** One shell process, whose folder, variables and background jobs last from one command to the next. */
export class Shell {
  cwd: string;
  readonly #control: Control;
  #isStarted = false;

  constructor(control: Control, cwd: string) {
    this.#control = control;
    this.cwd = cwd;
  }

  async run(command: string, timeoutMs: number, output: Clip): Promise<Outcome> {
    const control = this.#control;
    const [mark, deadline] = [newMark(), Date.now() + timeoutMs];
    const lines = `{ \\builtin eval -- ${shellQuote(command)}; } </dev/null >&19 2>&19\n\\__report ${mark}\n`;
    const reported = control.terminal.until(mark, (chunk) => output.add(chunk));
    try {
      await this.#send(lines);
      for (
        let pauseMs = 20;
        Date.now() < deadline && output.bytes < FLOOD_BYTES;
        pauseMs = Math.min(2 * pauseMs, 500)
      ) {
        const note = await control.race(reported, Math.min(pauseMs, deadline - Date.now()));
        if (note !== undefined) return { exitCode: this.#read(note), isShellGone: false };
        // A status would not do, since every call fails once the policy has removed /dev/null.
        const probe = await control.call('kill -0 $shell && kill -0 $relay || printf gone');
        if (probe.output.includes('gone')) return { exitCode: await this.#end(reported), isShellGone: true };
      }
      // The report may be waiting, if this process was held up.
      const late = await control.race(reported, 20);
      if (late !== undefined) return { exitCode: this.#read(late), isShellGone: false };
      const stoppedFor = output.bytes < FLOOD_BYTES ? 'time' : 'output';
      return { exitCode: null, stoppedFor, isShellGone: !(await this.#interrupt(reported)) };
    } finally {
      control.terminal.abandon();
    }
  }

  async #send(lines: string): Promise<void> {
    const start = this.#isStarted ? '' : `start_in=${shellQuote(this.cwd)}${START}\n`;
    const text = shellQuote(this.#isStarted ? lines : PROFILE + lines);
    this.#isStarted = true;
    await this.#control.call(`${start}read -r background </proc/$shell/task/$shell/children; printf %s ${text} >&8`);
  }

  /** Like Ctrl-C, and then harder. What earlier commands left in the background is spared. False if it cost the shell. */
  async #interrupt(reported: Promise<string>): Promise<boolean> {
    for (const signal of ['INT', 'KILL']) {
      await this.#control.call(`interrupt ${signal}`);
      const note = await this.#control.race(reported, INTERRUPT_PATIENCE_MS);
      if (note === undefined) continue;
      this.#read(note);
      return true;
    }
    await this.#control.call('kill -STOP $shell; interrupt KILL');
    await this.#end(reported);
    return false;
  }

  async #end(reported: Promise<string>): Promise<number> {
    this.#isStarted = false;
    const { status } = await this.#control.call('kill -KILL $shell; wait $shell');
    // Its last words may still be on their way.
    await this.#control.race(reported, 50);
    return status;
  }

  #read(note: string): number {
    const [, status = '1', cwd = this.cwd] = /^(\d+) (\/.*)$/s.exec(note) ?? [];
    this.cwd = cwd;
    return Number(status);
  }
}
