// What docs/protocol.md promises of one OpenEnv session, written without the server's code.

export const HIDDEN = 'HUSH';
export const MAX_STEPS = 5;
export const TASKS = ['a', 'b', 'c'].map((id, index) => ({
  id,
  prompt: `Guess the number ${id}.`,
  answer: `${HIDDEN} 3133700${index}`,
  notes: `${HIDDEN} notes`,
}));
export const rightReply = (index: number) => `It is 3133700${index}`;

export type Move =
  | { kind: 'reset'; index: number; by: 'index' | 'task_id' | 'seed' }
  | { kind: 'refused reset'; data: unknown; code: string }
  | { kind: 'say'; answerOf: number | undefined }
  | { kind: 'call'; tool: 'add' | 'slip' | 'fault' | 'absent'; amount: number | 'many'; byMcp: boolean }
  | { kind: 'finish' | 'list_tools' | 'state' }
  | { kind: 'malformed'; frame: string | Uint8Array; code: string };

export interface ModelEpisode {
  /** Unique, so that it tells the episode's record from all others. */
  train_step: number;
  task_index: number;
  status: 'scored' | 'faulted' | 'abandoned';
  reward: number | null;
  steps: object[];
}

export interface Exchange {
  frame: string | Uint8Array;
  reply: object;
  /** The episode whose reward this reply carries. */
  scores?: ModelEpisode;
}

type Call = Extract<Move, { kind: 'call' }>;

const error = (code: string) => ({ type: 'error', data: { code } });
const observation = (data: object) => ({ type: 'observation', data });
const step = (data: object) => JSON.stringify({ type: 'step', data });

let labels = 0;

export class SessionModel {
  /** As they are recorded if the client now leaves. */
  readonly episodes: ModelEpisode[] = [];
  readonly #hasTools: boolean;
  #episode: ModelEpisode | undefined;
  #total = 0;

  constructor(hasTools: boolean) {
    this.#hasTools = hasTools;
  }

  play(move: Move): Exchange {
    switch (move.kind) {
      case 'reset':
        return this.#reset(move.index, move.by);
      case 'refused reset':
        this.#episode = undefined;
        return { frame: JSON.stringify({ type: 'reset', data: move.data }), reply: error(move.code) };
      case 'say':
        return this.#say(move.answerOf);
      case 'call':
        return this.#call(move);
      case 'finish':
        return { frame: step({ type: 'finish' }), ...this.#ifOpen((episode) => this.#score(episode, 0)) };
      case 'list_tools':
        return { frame: step({ type: 'list_tools' }), reply: observation({ reward: null, done: false }) };
      case 'state':
        return { frame: '{"type":"state"}', reply: { type: 'state', data: this.#state() } };
      case 'malformed':
        return { frame: move.frame, reply: error(move.code) };
    }
  }

  #reset(index: number, by: 'index' | 'task_id' | 'seed'): Exchange {
    const { id, prompt } = TASKS[index] ?? {};
    const choice = { index, task_id: id, seed: index + 7 * TASKS.length }[by];
    this.#episode = { train_step: ++labels, task_index: index, status: 'abandoned', reward: null, steps: [] };
    this.episodes.push(this.#episode);
    this.#total = 0;
    return {
      frame: JSON.stringify({ type: 'reset', data: { [by]: choice, train_step: labels } }),
      reply: observation({ observation: { task_id: id, prompt }, reward: null, done: false }),
    };
  }

  #say(answerOf: number | undefined): Exchange {
    const text = answerOf === undefined ? 'No "idea" \\ at\nall 🤷' : rightReply(answerOf);
    const outcome = this.#ifOpen((episode) => {
      episode.steps.push({ type: 'text', text });
      return this.#score(episode, Number(answerOf === episode.task_index));
    });
    return { frame: step({ text }), ...outcome };
  }

  #call({ tool, amount, byMcp }: Call): Exchange {
    const args = tool === 'add' ? { amount } : {};
    const [refusal, episode] = [this.#refusal(), this.#episode];
    const faults = !refusal && this.#hasTools && tool === 'fault';
    const mistake = this.#mistake(tool, amount);
    if (episode && !refusal) {
      episode.steps.push({ type: 'call_tool', tool_name: tool, arguments: args });
      if (!mistake && tool === 'add') this.#total += Number(amount);
      if (faults) episode.status = 'faulted';
    }
    const code = faults ? 'EPISODE_FAULTED' : refusal;
    const scores = episode && !code && episode.steps.length === MAX_STEPS ? this.#score(episode, 0).scores : undefined;
    const ending = { reward: scores ? 0 : null, done: Boolean(scores) };
    if (byMcp) {
      const request = { jsonrpc: '2.0', id: ++labels, method: 'tools/call', params: { name: tool, arguments: args } };
      const failure = code ? { code } : mistake && { error_type: mistake, ...ending };
      const data = failure ? { error: { data: failure } } : { result: { data: this.#total, ...ending } };
      const reply = { type: 'mcp', data: { id: request.id, ...data } };
      return { frame: JSON.stringify({ type: 'mcp', data: request }), reply, scores };
    }
    const seen = mistake ? { result: null, error: { error_type: mistake } } : { result: { data: this.#total } };
    const reply = code ? error(code) : observation({ observation: { tool_name: tool, ...seen }, ...ending });
    return { frame: step({ type: 'call_tool', tool_name: tool, arguments: args }), reply, scores };
  }

  #mistake(tool: Call['tool'], amount: Call['amount']): string | undefined {
    if (!this.#hasTools || tool === 'absent') return 'tool_not_found';
    if (tool === 'slip') return 'execution_error';
    return tool === 'add' && amount === 'many' ? 'invalid_args' : undefined;
  }

  #refusal(): string | undefined {
    if (!this.#episode) return 'NO_EPISODE';
    return { abandoned: undefined, scored: 'EPISODE_ENDED', faulted: 'EPISODE_FAULTED' }[this.#episode.status];
  }

  #ifOpen(act: (episode: ModelEpisode) => Omit<Exchange, 'frame'>): Omit<Exchange, 'frame'> {
    const refusal = this.#refusal();
    return this.#episode && !refusal ? act(this.#episode) : { reply: error(String(refusal)) };
  }

  #score(episode: ModelEpisode, reward: number): Omit<Exchange, 'frame'> {
    Object.assign(episode, { status: 'scored', reward });
    return { reply: observation({ reward, done: true }), scores: episode };
  }

  #state(): object {
    const episode = this.#episode;
    return {
      split: 'train',
      num_tasks: TASKS.length,
      step_count: episode?.steps.length ?? 0,
      task_id: episode ? TASKS[episode.task_index]?.id : null,
      done: episode ? episode.status !== 'abandoned' : false,
    };
  }
}
