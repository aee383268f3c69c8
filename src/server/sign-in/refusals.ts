import { audit } from '../accounts/audit.ts';
import type { Db } from '../db/tables.ts';
import type { OidcSettings } from '../settings/oidc.ts';
import { type Claims, suggestedName } from './claims.ts';
import { userWithIdentity } from './identities.ts';
import { issuerOf } from './provider.ts';

/** No user can have this name. */
const STRANGER = '(unknown)';
/** Anyone can fail a sign-in without an account, and must not be able to fill the audit log that way. */
const ANONYMOUS_PER_HOUR = 60;

/** Writes refused sign-ins to the audit log. */
export class Refusals {
  readonly #db: Db;
  #anonymous = { until: 0, count: 0 };

  constructor(db: Db) {
    this.#db = db;
  }

  async record(oidc: OidcSettings, reason: string, claims: Claims | undefined): Promise<void> {
    if (!claims) return this.#recordAnonymous(reason);
    const user = await userWithIdentity(this.#db, issuerOf(oidc), claims.sub);
    const email = claims.email
      ? `, with the ${claims.email_verified === true ? '' : 'un'}verified email ${claims.email}`
      : '';
    const who = `"${claims.sub}" of ${issuerOf(oidc)}, named ${suggestedName(claims, oidc) ?? 'nothing valid'}${email}`;
    await this.#write(user?.name ?? STRANGER, `${who}: ${reason}`);
  }

  async #recordAnonymous(reason: string): Promise<void> {
    if (this.#anonymous.until <= Date.now()) this.#anonymous = { until: Date.now() + 3_600_000, count: 0 };
    const count = ++this.#anonymous.count;
    if (count > ANONYMOUS_PER_HOUR) return;
    const rest = count === ANONYMOUS_PER_HOUR ? ' More refusals of unknown people are not recorded this hour.' : '';
    await this.#write(STRANGER, reason + rest);
  }

  #write(actor: string, detail: string): Promise<void> {
    return audit(this.#db, actor, { action: 'refusal', subject: 'sign-in', detail });
  }
}
