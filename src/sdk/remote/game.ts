// One episode on a stock OpenEnv service. It mirrors python/tuneplane/_openenv/game.py.
import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import type { PlayRules } from '../../contract/openenv-play.ts';
import type { ChatMessage } from '../../contract/task.ts';
import { actionOf, type Controls, namesOf } from './controls.ts';
import type { Session, StockResult } from './session.ts';
import { fault, Mistake } from './signals.ts';
import { fieldAt, spell, textOf } from './view.ts';

// FastMCP words these two itself. OpenEnv guesses an error's type from the words in it, so the type says little.
const BAD_ARGUMENTS = /^(\d+ validation errors? for call\[|Input validation error)/;
const TOOL_RAISED = 'Error calling tool';

export function promptOf(rules: PlayRules, { observation, done }: StockResult): ChatMessage[] {
  requireNoError(rules, observation);
  if (done) throw fault('The episode had ended at its reset, before the policy could act.');
  const system = rules.system ? [{ role: 'system', content: rules.system }] : [];
  return [...system, { role: 'user', content: textOf(observation, rules.fields) }];
}

export class Game {
  /** Whether the environment or the policy has ended the episode. */
  isOver = false;
  readonly #rules: PlayRules;
  readonly #controls: Controls;
  readonly #session: Session;
  readonly #rewards: (number | null)[] = [];
  #isDone = false;
  #hasCalled = false;
  #wasReminded = false;

  constructor(rules: PlayRules, controls: Controls, session: Session) {
    this.#rules = rules;
    this.#controls = controls;
    this.#session = session;
  }

  /** What the model reads next, be it the result or its own mistake. */
  call(name: string, args: unknown): Promise<string> {
    this.#hasCalled = true;
    this.#wasReminded = false;
    return this.#attempt(() => actionOf(this.#controls, name, args));
  }

  /** What answers a plain reply, unless that ends the episode. */
  async say(text: string): Promise<string> {
    const { textField, tools } = this.#controls;
    if (textField && !this.#hasCalled) return this.#attempt(() => ({ [textField]: text }));
    this.isOver = this.#wasReminded || this.#rewardSoFar() !== undefined;
    this.#wasReminded = true;
    return `The episode is not over. Go on by calling a tool: ${namesOf(tools)}.`;
  }

  reward(): number {
    // OpenEnv's server sends NaN as null, so a last step without a reward may be a scorer that failed.
    if (this.#isDone && this.#rewards.at(-1) === null)
      throw fault('The environment ended the episode, and its last step has no reward.');
    const reward = this.#rewardSoFar();
    if (reward === undefined) {
      throw fault(
        'The policy stopped before the environment gave any reward. To score such episodes, set "unfinished_reward" in the manifest.',
      );
    }
    if (!Number.isFinite(reward)) throw fault("The sum of the steps' rewards is not a finite number.");
    return reward;
  }

  #rewardSoFar(): number | undefined {
    const { unfinished_reward, reward: rule } = this.#rules;
    if (!this.#isDone && unfinished_reward !== undefined) return unfinished_reward;
    const given = this.#rewards.filter((reward) => reward !== null);
    return rule === 'sum' && given.length > 0 ? given.reduce((sum, reward) => sum + reward) : given.at(-1);
  }

  async #attempt(action: () => JsonObject): Promise<string> {
    try {
      return this.#read(await this.#session.step(action()));
    } catch (error) {
      if (error instanceof Mistake) return `Error: ${error.message}`;
      throw error;
    }
  }

  #read({ observation, reward = null, done }: StockResult): string {
    if (reward !== null && typeof reward !== 'boolean' && !Number.isFinite(reward))
      throw fault("A step's reward is not a finite number.", spell(reward));
    requireNoError(this.#rules, observation);
    this.#rewards.push(reward === null ? null : Number(reward));
    this.isOver = this.#isDone = Boolean(done);
    if (!this.#controls.isMcp || !('result' in observation)) return textOf(observation, this.#rules.fields);
    const { error, result } = observation;
    if (isJsonObject(error)) throw this.#blame(String(error.error_type), String(error.message));
    if (!isJsonObject(result) || !Array.isArray(result.content)) return spell(result);
    const text = result.content.map((part) => part.text ?? '').join('');
    if (result.is_error) throw this.#blame('execution_error', text);
    return text;
  }

  #blame(type: string, message: string): Error {
    const isRefusal = type !== 'execution_error' && !message.startsWith(TOOL_RAISED);
    const isShown = BAD_ARGUMENTS.test(message) || isRefusal || this.#rules.tool_errors === 'show';
    if (isShown && type !== 'timeout' && type !== 'transport_error') return new Mistake(message);
    return fault(`A tool failed (${type}). If the policy should read such errors, set "tool_errors: show".`, message);
  }
}

function requireNoError({ error_fields = ['metadata.error'] }: PlayRules, observation: JsonObject): void {
  for (const path of error_fields) {
    const error = fieldAt(observation, path);
    const isEmpty = !error || (typeof error === 'object' && Object.keys(error).length === 0);
    if (!isEmpty) throw fault(`The environment reported an error in "${path}".`, spell(error));
  }
}
