import { MAX_NAMED_SESSIONS } from '../../../contract/limits.ts';
import type { Mix } from '../../mix.ts';
import { OpenEpisodes } from '../../open-episodes.ts';
import { RequestError } from '../../request-error.ts';
import { Session } from './session.ts';
import type { StepResult } from './step-result.ts';

const IDLE_LIMIT_MS = 6 * 3_600_000;
const SWEEP_INTERVAL_MS = 60_000;

/** Makes sessions, and keeps those that clients refer to by id. A socket's own session lives and dies with it. */
export class Sessions {
  readonly mix: Mix;
  readonly episodes: OpenEpisodes;
  readonly #named = new Map<string, Session>();
  readonly #sweeper = setInterval(() => this.#closeIdle(), SWEEP_INTERVAL_MS).unref();

  constructor(mix: Mix) {
    this.mix = mix;
    this.episodes = new OpenEpisodes(mix);
  }

  anonymous(): Session {
    return new Session(this.mix, this.episodes);
  }

  create(): Session {
    if (this.#named.size >= MAX_NAMED_SESSIONS) this.#forgetOldestFinished();
    const session = this.anonymous();
    this.#named.set(session.id, session);
    return session;
  }

  /** Resets a new session. */
  async start(data: unknown, isInStep = false): Promise<StepResult & { session_id: string }> {
    const session = this.create();
    try {
      return { ...(await session.reset(data, isInStep)), session_id: session.id };
    } catch (error) {
      // The client never learns the session's id, and so could not close it.
      await this.close(session);
      throw error;
    }
  }

  get(id: unknown): Session {
    const session = this.#named.get(String(id));
    if (session) return session;
    throw new RequestError('SESSION_ERROR', 'There is no session with that session_id. It was closed, or has expired.');
  }

  close(session: Session): Promise<void> {
    this.#named.delete(session.id);
    return session.close();
  }

  shutDown(): void {
    clearInterval(this.#sweeper);
    this.episodes.abandonAll();
  }

  /** HTTP has no hang-up, and many clients never close what they open. */
  #closeIdle(): void {
    for (const session of this.#named.values()) {
      if (!session.isAttached && Date.now() - session.lastUsedAt > IDLE_LIMIT_MS) void this.close(session);
    }
  }

  #forgetOldestFinished(): void {
    for (const session of this.#named.values()) {
      if (!session.isAttached && !session.hasOpenEpisode) return void this.close(session);
    }
    throw new RequestError('CAPACITY_REACHED', `${MAX_NAMED_SESSIONS} sessions are in use. Close some first.`);
  }
}
