// A container's first process is a bash that runs whatever we write to it, so an image needs no program of ours. The
// policy can interfere with it, and that is harmless: no reward is read from the policy's own container.
import { Clip } from './clip.ts';
import { ContainerStopped, WorkspaceOutage } from './errors.ts';
import { MarkedStream, newMark } from './marked-stream.ts';
import type { Agent, Ending } from './provider.ts';

/** For a script that should take no time at all, on a machine that may be very busy. */
const PROMPT_ANSWER_MS = 20_000;
const LAST_CHANCE_MS = 2000;

/** Descriptor 9 is where the policy's shell prints. The traps keep `kill 0` and a closed pipe from ending the agent. */
const PRELUDE = 'exec 9>&2 2>/dev/null; trap : HUP INT QUIT PIPE TERM\n';

export interface Call {
  input?: Buffer;
  maxBytes?: number;
  /** How long the script is meant to take. */
  timeoutMs?: number;
}

/** Runs scripts in one agent, one at a time. */
export class Control {
  /** What the policy's shell prints. */
  readonly terminal: MarkedStream;
  readonly agent: Agent;
  readonly #replies: MarkedStream;
  readonly #waiting = new Set<(error: Error) => void>();
  #failure: Error | undefined;

  constructor(agent: Agent) {
    this.agent = agent;
    this.#replies = new MarkedStream(agent.stdout);
    this.terminal = new MarkedStream(agent.stderr);
    // A write fails only when the agent has gone, which `ended` reports.
    agent.stdin.on('error', () => {}).write(PRELUDE);
    void agent.ended.then((ending) => {
      this.#failure = errorOf(ending);
      for (const reject of this.#waiting) reject(this.#failure);
    });
  }

  /** Set once the container has stopped. */
  get failure(): Error | undefined {
    return this.#failure;
  }

  /** An agent that does not answer is killed. */
  async call(script: string, { input, maxBytes = 4096, timeoutMs = 0 }: Call = {}) {
    const mark = newMark();
    const output = new Clip(maxBytes);
    // Input that the script left unread would be taken for the next script.
    const fed = input
      ? `head -c ${input.length} | { ${script}; status=$?; cat >/dev/null; exit $status; }`
      : `{ ${script}; } </dev/null`;
    this.agent.stdin.write(`${fed}; printf '\\0%s%d\\0' ${mark} $?\n`);
    if (input) this.agent.stdin.write(input);
    const reply = this.#replies.until(mark, (chunk) => output.add(chunk));
    // If this process was held up, the timer fires before a reply that is waiting has been read.
    const note = (await this.race(reply, timeoutMs + PROMPT_ANSWER_MS)) ?? (await this.race(reply, LAST_CHANCE_MS));
    if (note !== undefined) return { status: Number(note), output: output.buffer() };
    this.agent.kill();
    throw errorOf(await this.agent.ended);
  }

  /** Undefined if the time runs out first. It throws if the container stops first. */
  race<Result>(work: Promise<Result>, timeoutMs: number): Promise<Result | undefined> {
    let [timer, stop]: [NodeJS.Timeout?, ((error: Error) => void)?] = [];
    return new Promise<Result | undefined>((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      stop = reject;
      this.#waiting.add(stop);
      timer = setTimeout(resolve, timeoutMs, undefined);
      work.then(resolve, reject);
    }).finally(() => {
      clearTimeout(timer);
      if (stop) this.#waiting.delete(stop);
    });
  }
}

function errorOf(ending: Ending): Error {
  return ending.cause === 'outage' ? new WorkspaceOutage(ending.problem) : new ContainerStopped(ending.cause);
}
