// Only requests that have already failed come here. A good token is never held up, since users behind a proxy, and
// jobs on one host, share an address with whoever is guessing.
import { LRUCache } from 'lru-cache';
import { FAILED_LOGIN_WINDOW_S, MAX_FAILED_LOGINS, MAX_WATCHED_ADDRESSES } from '../../contract/limits.ts';
import { hashOf } from './tokens.ts';

interface Failures {
  until: number;
  /** Short hashes. One stale token, sent again and again, is not guessing. */
  secrets: Set<string>;
  isThrottled: boolean;
}

export interface Throttle {
  retryAfterS: number;
  /** True once for each address and window. */
  isNew: boolean;
}

export class FailedLogins {
  readonly #byAddress = new LRUCache<string, Failures>({ max: MAX_WATCHED_ADDRESSES });

  /** Notes a secret that was not accepted. Gives a throttle if its address has tried too many. */
  record(address: string, secret: string, now = Date.now()): Throttle | undefined {
    let failures = this.#byAddress.get(address);
    if (!failures || failures.until <= now) {
      failures = { until: now + FAILED_LOGIN_WINDOW_S * 1000, secrets: new Set(), isThrottled: false };
      this.#byAddress.set(address, failures);
    }
    const hash = hashOf(secret).slice(-12);
    if (failures.secrets.size < MAX_FAILED_LOGINS) failures.secrets.add(hash);
    if (failures.secrets.has(hash)) return undefined;
    const isNew = !failures.isThrottled;
    failures.isThrottled = true;
    return { retryAfterS: Math.ceil((failures.until - now) / 1000), isNew };
  }
}
